import type { Log } from '../../log/index.js'
import { badInput, Failure } from '../failure.js'
import { Joiner, unpackEntries } from '../rows/records.js'
import { excerpt } from '../text.js'
import type { Scene } from './host.js'
import type { LogChoice } from './logs.js'
import { findDevice } from './names.js'

const WRITE_BYTES = 256 * 1024

export interface Choice extends LogChoice {
  readonly author?: string
}

async function withLog<Result>(scene: Scene, choice: Choice, use: (log: Log) => Promise<Result>): Promise<Result> {
  const group = scene.group()
  const log = await scene.host.logs.open(group, choice, choice.author && findDevice(choice.author, group.members))
  return use(log).finally(() => log.close())
}

/** A mistyped name or directory must not look like an empty window. */
async function statusOf(log: Log) {
  const { error, ...status } = await log.status()
  if (status.batches + status.unsealedBatches === 0) {
    throw badInput(`There is no sealed log ${excerpt(log.name)} here. Check its name, and give --dir with its files.`)
  }
  return { name: log.name, ...status, error: error === undefined ? undefined : Failure.from(error).toJSON() }
}

/** Reports the number of records in each piece of input, once they are durable. */
export async function append(scene: Scene, { seal, ...choice }: LogChoice & { seal: boolean }) {
  const group = scene.group()
  let log: Log | undefined
  for (let piece; (piece = await scene.read());) {
    const writer = (log ??= await scene.host.logs.writer(group, choice))
    const writes = Array.from(unpackEntries(piece), ({ record, time }) => writer.append(record, new Date(time)))
    await Promise.all(new Set(writes))
    scene.report(writes.length)
  }
  try {
    if (seal) await log?.seal(scene.waiting)
    return { sealed: seal }
  } catch (error) {
    // The rows are safe, and a failure would invite appending them again.
    return { sealed: false, sealError: Failure.from(error).toJSON() }
  }
}

export function read(scene: Scene, { from, until, ...choice }: Choice & { from?: number; until?: number }) {
  const asDate = (time?: number) => (time === undefined ? undefined : new Date(time))
  return withLog(scene, choice, async (log) => {
    await statusOf(log)
    const joiner = new Joiner()
    for await (const { record } of log.read({ from: asDate(from), until: asDate(until), ...scene.waiting })) {
      joiner.add(record)
      if (joiner.length >= WRITE_BYTES) await scene.write(joiner.take())
    }
    await scene.write(joiner.take())
    return { rows: joiner.rows, batches: (await log.status()).batches }
  })
}

export function grantWindow(
  scene: Scene,
  args: Choice & { reader: string; from: number; until: number; expires: number },
) {
  const member = findDevice(args.reader, scene.group().members)
  const [from, until, expires] = [args.from, args.until, args.expires].map((time) => new Date(time))
  return withLog(scene, args, (log) => log.grant({ member, from, until, expires, ...scene.waiting }))
}

export function logStatus(scene: Scene, { seal, salvage, ...choice }: Choice & { seal?: boolean; salvage?: boolean }) {
  return withLog(scene, choice, async (log) => {
    if (seal) await log.seal({ salvage, ...scene.waiting })
    return statusOf(log)
  })
}
