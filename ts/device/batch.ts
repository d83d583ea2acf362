import { joinBytes, totalLength } from '../bytes.js'
import type { BatchDraft, BatchOpening, Round } from '../engine/generated/device/index.js'
import { runJobs, type Work } from '../engine/jobs.js'
import { QuorateError } from '../error.js'
import { asArray, asBytes, asChoice, asData, asInteger, type Data } from '../input.js'
import { owning, takeInfo } from '../quorum/core.js'
import { type CallOptions, keyName, type KeyOption, phase } from './call-options.js'
import { HEADER_COST_BYTES } from './encrypt.js'
import { checkExpectations, type Expectations, requireMatch } from './expectations.js'
import { Pace } from './pace.js'
import { checkLabel, checkPlaintextSize, type Session } from './session.js'

const MAX_U32 = 2 ** 32 - 1

export interface EncryptBatchOptions extends CallOptions, KeyOption {
  /** Public, and shown to holders' policies. */
  readonly label?: string
  /** Records in a leaf, the smallest unit that can be opened. The default is 1. Larger is faster. */
  readonly granularity?: number
  /** 'key-tree', the default, opens any range with a few pairings. The others take some for each leaf. */
  readonly scheme?: 'key-tree' | 'atse' | 'hise'
}

export interface DecryptBatchOptions extends CallOptions, Expectations {
  /** The first record wanted. The default is 0. */
  readonly start?: number
  /** The record after the last one wanted. The default is the batch's count. */
  readonly end?: number
}

/** Passes `bytes` to `step` in the pieces that `nextLength` asks for, until it asks for none. */
async function inSteps(
  bytes: Uint8Array,
  nextLength: () => number | undefined,
  step: (piece: Uint8Array) => void,
  pace: Pace,
): Promise<void> {
  for (let start = 0, length = nextLength(); length !== undefined; start += length, length = nextLength()) {
    step(bytes.subarray(start, start + length))
    await pace.advance(length)
  }
}

export async function encryptBatch(
  session: Session,
  records: readonly Data[],
  options: EncryptBatchOptions,
): Promise<Uint8Array> {
  const { core } = session
  const scheme = asChoice(options.scheme ?? 'key-tree', 'scheme', ['key-tree', 'atse', 'hise'])
  const granularity = asInteger(options.granularity ?? 1, 'granularity', 1, MAX_U32)
  const [label, key] = [checkLabel(session, options.label), keyName(options)]
  let size = 0
  const contents = Array.from(asArray(records, 'The records'), (record, index) => {
    const bytes = asData(record, `Record ${index}`)
    checkPlaintextSize(session, (size += bytes.length), 'A batch')
    return bytes
  })

  const lengths = Uint32Array.from(contents, ({ length }) => length)
  const draft = new core.exports.BatchDraft(session.group.handle, key, scheme, label, granularity, lengths)
  return sealBatch(session, draft, contents, key, options)
}

/** Takes a draft and its records through to a batch, and frees the draft. It copies the records before it waits. */
export async function sealBatch(
  session: Session,
  draft: BatchDraft,
  contents: readonly Uint8Array[],
  key: string,
  options: CallOptions,
): Promise<Uint8Array> {
  const size = totalLength(contents)
  let isConsumed = false
  try {
    const batch = new Uint8Array(draft.frontSize + size)
    const payload = joinBytes(contents, batch.subarray(batch.length - size))

    const pace = new Pace(phase(options, 0, 0.05), 2 * size)
    await inSteps(
      payload,
      () => draft.commitLength(),
      (piece) => draft.commit(piece),
      pace,
    )
    await inSteps(
      payload,
      () => draft.encryptLength(),
      (piece) => draft.encrypt(piece),
      pace,
    )

    const start = (tickets: Uint8Array, counter: bigint): Round =>
      draft.round(session.group.handle, key, tickets, counter)
    const asked = session.ask({ operation: 'encrypt', bytes: HEADER_COST_BYTES, start }, phase(options, 0.05, 0.06))
    const wrapping = await owning(await asked, (round) => {
      const author = session.key
      isConsumed = true
      return draft.wrap(round, author)
    })
    batch.set(await run(session, wrapping, phase(options, 0.06, 1)))
    return batch
  } finally {
    if (!isConsumed) draft.free()
  }
}

function run({ core, workers }: Session, work: Work, { signal, onProgress }: CallOptions): Promise<Uint8Array> {
  return runJobs(core, work, { signal, onProgress, workers })
}

/** Reads the header and the part of the index that the range needs. An empty range needs none. */
function locate(
  session: Session,
  bytes: Uint8Array,
  options: DecryptBatchOptions,
): { opening?: BatchOpening; start: number; end: number } {
  const batch = new session.core.exports.Batch(
    session.group.handle,
    bytes.subarray(0, session.limits.headerBytes),
    bytes.length,
  )
  try {
    const info = takeInfo(batch.describe())
    requireMatch(info, checkExpectations(options))
    const count = info.count ?? 0
    const start = asInteger(options.start ?? 0, 'start', 0, MAX_U32)
    const end = asInteger(options.end ?? count, 'end', 0, MAX_U32)
    if (start > end || end > count) {
      throw new QuorateError(
        'INVALID_INPUT',
        `Records ${start} to ${end} are not a range within this batch of ${count}.`,
      )
    }
    if (start === end) return { start, end }
    const edges = batch.indexParts(start, end)
    const parts = Array.from({ length: edges.length / 2 }, (_, at) => bytes.subarray(edges[2 * at], edges[2 * at + 1]))
    return { opening: batch.open(start, end, joinBytes(parts)), start, end }
  } finally {
    batch.free()
  }
}

export async function decryptBatch(
  session: Session,
  batch: unknown,
  options: DecryptBatchOptions,
): Promise<Uint8Array[]> {
  const bytes = asBytes(batch, 'A batch')
  const { opening, start, end } = locate(session, bytes, options)
  if (opening === undefined) {
    options.onProgress?.(1)
    return []
  }
  const [bounds, { firstRecord }] = [opening.bounds(), opening]
  const payload = new Uint8Array(bytes.subarray(bounds[0], bounds[bounds.length - 1]))

  await owning(opening, async () => {
    const question = {
      operation: 'decrypt',
      bytes: HEADER_COST_BYTES,
      start: () => opening.round(session.group.handle),
    } as const
    const unlocking = await owning(await session.ask(question, phase(options, 0, 0.4)), (round) => opening.pads(round))
    const pads = await run(session, unlocking, phase(options, 0.4, 0.8))
    opening.unlock(pads)
    pads.fill(0)
    const pace = new Pace(phase(options, 0.8, 0.95), payload.length)
    await inSteps(
      payload,
      () => opening.stepLength(),
      (piece) => opening.decrypt(piece),
      pace,
    )
  })

  // Each record gets its own buffer, so that none shows its neighbours through `.buffer`.
  const records: Uint8Array[] = []
  const pace = new Pace(phase(options, 0.95, 1), end - start)
  for (let at = start - firstRecord; at < end - firstRecord; at++) {
    records.push(payload.slice(bounds[at] - bounds[0], bounds[at + 1] - bounds[0]))
    if (records.length % 1024 === 0) await pace.advance(1024)
  }
  await pace.advance(1024)
  return records
}
