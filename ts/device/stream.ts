import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import type { StreamCursor } from '../engine/generated/device/index.js'
import { QuorateError } from '../error.js'
import { abortError, asBytes, asData, type Data } from '../input.js'
import type { AskOptions } from '../quorum/requester.js'
import { type CallOptions, checkCallOptions, keyName, type KeyOption } from './call-options.js'
import { decryptAll, type OpeningOptions } from './decrypt.js'
import { encryptAll, type MessageOptions, takeAssociatedData } from './encrypt.js'
import { checkExpectations, checkLabel, type Session } from './session.js'

/** A stream's length is not known, so it has no progress to report. */
type StreamOptions = Omit<CallOptions, 'onProgress'>
export interface EncryptStreamOptions extends StreamOptions, KeyOption, MessageOptions {}
export interface DecryptStreamOptions extends StreamOptions, OpeningOptions {}

type Output = TransformStreamDefaultController<Uint8Array>

/** Bytes that wait for the rest of their part. Its buffer grows only as far as it has to. */
class Pending {
  #buffer = new Uint8Array()
  length = 0

  get bytes(): Uint8Array {
    return this.#buffer.subarray(0, this.length)
  }

  /** Takes from `chunk` until it holds `wanted` bytes, and returns the rest. */
  fill(chunk: Uint8Array, wanted: number): Uint8Array {
    const taken = chunk.subarray(0, Math.max(0, wanted - this.length))
    if (this.length + taken.length > this.#buffer.length) {
      const larger = new Uint8Array(Math.min(wanted, 4 * (this.length + taken.length)))
      larger.set(this.bytes)
      this.#buffer = larger
    }
    this.#buffer.set(taken, this.length)
    this.length += taken.length
    return chunk.subarray(taken.length)
  }

  drop(count: number): void {
    this.#buffer.copyWithin(0, count, this.length)
    this.length -= count
  }
}

interface Steps<Chunk> {
  write(chunk: Chunk, output: Output): Promise<void>
  end(output: Output): Promise<void>
}

/** A stream whose calls share one id, so that one approval covers them. However it ends, its prompts are withdrawn. */
function seriesStream<Chunk>(
  session: Session,
  options: StreamOptions,
  plan: (call: AskOptions, cursor: StreamCursor) => Steps<Chunk>,
): TransformStream<Chunk, Uint8Array> {
  const { signal, timeout, context, requestId = bytesToHex(randomBytes(16)) } = options
  const ended = new AbortController()
  const steps = plan(
    { signal: ended.signal, timeout, context, requestId, isOneOfSeries: true },
    session.core.exports.StreamCursor.start(),
  )
  let abort: () => void
  const release = (): void => {
    if (ended.signal.aborted) return
    ended.abort()
    signal?.removeEventListener('abort', abort)
    session.release(requestId)
  }
  const failing = (error: unknown): never => {
    release()
    throw error
  }
  const transformer: Transformer<Chunk, Uint8Array> & { cancel(): void } = {
    start(output) {
      abort = () => {
        if (signal) output.error(abortError(signal))
        release()
      }
      signal?.addEventListener('abort', abort)
    },
    transform: (chunk, output) => steps.write(chunk, output).catch(failing),
    flush: (output) => steps.end(output).then(release, failing),
    cancel: release,
  }
  return new TransformStream(transformer)
}

export function encryptStream(session: Session, given?: EncryptStreamOptions): TransformStream<Data, Uint8Array> {
  const options = checkCallOptions(given, ['label', 'associatedData', 'key'])
  const [label, associatedData, key] = [
    checkLabel(session, options.label),
    takeAssociatedData(session, options),
    keyName(options),
  ]
  const pending = new Pending()
  return seriesStream<Data>(session, options, (call, cursor) => {
    const seal = async (isLast: boolean, output: Output): Promise<void> => {
      const pieces = await encryptAll(
        session,
        [{ bytes: pending.bytes, label, associatedData, part: { cursor, isLast } }],
        key,
        call,
      )
      pending.drop(pending.length)
      for (const piece of pieces) if (piece.length > 0) output.enqueue(piece)
    }
    return {
      async write(chunk, output) {
        // A full part waits for one more byte, which shows that it is not the last.
        let rest = asData(chunk, 'A chunk')
        while ((rest = pending.fill(rest, session.limits.streamPartBytes)).length > 0) await seal(false, output)
      },
      end: (output) => seal(true, output),
    }
  })
}

export function decryptStream(session: Session, given?: DecryptStreamOptions): TransformStream<Uint8Array, Uint8Array> {
  const options = checkCallOptions(given, ['label', 'associatedData', 'author'])
  const expected = { ...checkExpectations(options), associatedData: takeAssociatedData(session, options) }
  const { headerBytes } = session.limits
  const pending = new Pending()
  /** Known once the next part's header is in. */
  let size: number | undefined
  return seriesStream<Uint8Array>(session, options, (call, cursor) => {
    const open = async (bytes: Uint8Array, output: Output): Promise<void> => {
      await decryptAll(session, [{ ...expected, bytes, cursor }], call, (_, outcome) => {
        if (outcome.status === 'rejected') throw outcome.reason
        if (outcome.value.length > 0) output.enqueue(outcome.value)
      })
      pending.drop(bytes.length)
      size = undefined
    }
    const sizeOfNext = (): number => (size ??= cursor.sizeOfNext(pending.bytes.subarray(0, headerBytes)))
    return {
      async write(chunk, output) {
        for (let rest = asBytes(chunk, 'A chunk'); ;) {
          rest = pending.fill(rest, size ?? headerBytes)
          if (size === undefined && pending.length < headerBytes) return
          if (pending.length >= sizeOfNext()) await open(pending.bytes.subarray(0, size), output)
          else if (rest.length === 0) return
        }
      },
      async end(output) {
        while (pending.length > 0 && pending.length >= sizeOfNext()) await open(pending.bytes.subarray(0, size), output)
        if (!cursor.hasEnded)
          throw new QuorateError('INVALID_CIPHERTEXT', 'This stream is cut short: its last part is missing.')
      },
    }
  })
}
