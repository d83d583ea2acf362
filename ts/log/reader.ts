import type { CallOptions } from '../device/call-options.js'
import type { Session } from '../device/session.js'
import type { LogReadings } from '../engine/generated/device/index.js'
import { yieldIfDue } from '../engine/yield.js'
import { throwIfAborted } from '../input.js'
import { owning } from '../quorum/core.js'
import type { Archive } from './archive.js'

// One request, and so one prompt, covers this much.
const REQUEST_BYTES = 32 * 1024 * 1024
const REQUEST_BATCHES = 1024
const BYTES_A_BATCH = 1024

export interface LogEntry {
  readonly time: Date
  readonly record: Uint8Array
}

/** The entries from `from` up to `until`, a batch's at a time. */
export async function* readWindow(
  session: Session,
  archive: Archive,
  from: number,
  until: number,
  options: CallOptions,
): AsyncGenerator<LogEntry[]> {
  const readings = session.core.exports.LogReadings.empty()
  try {
    for await (const { number, hash, bytes } of archive.batchesIn(from, until)) {
      throwIfAborted(options.signal)
      readings.add(number, hash, bytes, from, until)
      if (readings.size >= REQUEST_BYTES || readings.count >= REQUEST_BATCHES) yield* drain(session, readings, options)
      await yieldIfDue()
    }
    if (readings.count > 0) yield* drain(session, readings, options)
  } finally {
    readings.free()
  }
}

async function* drain(session: Session, readings: LogReadings, options: CallOptions): AsyncGenerator<LogEntry[]> {
  const question = {
    operation: 'decrypt',
    bytes: BYTES_A_BATCH * readings.count,
    start: () => readings.round(session.group.handle),
  } as const
  await owning(await session.ask(question, options), (round) => readings.unlock(round))
  while (readings.count > 0) {
    await yieldIfDue()
    throwIfAborted(options.signal)
    const entries = readings.step()
    if (entries === undefined) continue
    const [times, lengths, bytes] = await owning(
      entries,
      () => [entries.times(), entries.lengths(), entries.bytes()] as const,
    )
    let offset = 0
    yield Array.from(times, (time, at) => ({
      time: new Date(time),
      record: bytes.slice(offset, (offset += lengths[at])),
    }))
  }
}
