import { equalBytes } from '@noble/curves/utils.js'
import { collectAfter } from '#platform'
import { QuorateError } from '../../error.js'
import { asBytes, asData, type Data } from '../../input.js'
import { checkCallOptions, keyName, type KeyOption } from '../call-options.js'
import { type OpeningOptions, unlockAll } from '../decrypt.js'
import { type MessageOptions, sealAll, takeAssociatedData } from '../encrypt.js'
import { checkExpectations } from '../expectations.js'
import { digestOf, keystreamPieces } from '../payload.js'
import { checkLabel, type Session } from '../session.js'
import { PartBuffer } from './part-buffer.js'
import { PARTS_A_ROUND, seriesStream, type StreamOptions } from './series.js'

export interface EncryptStreamOptions extends StreamOptions, KeyOption, MessageOptions {}
export interface DecryptStreamOptions extends StreamOptions, OpeningOptions {}

export function encryptStream(session: Session, given?: EncryptStreamOptions): TransformStream<Data, Uint8Array> {
  const options = checkCallOptions(given, ['label', 'associatedData', 'key'])
  const shared = { label: checkLabel(session, options.label), associatedData: takeAssociatedData(session, options) }
  const key = keyName(options)
  const [buffer, cursor] = [new PartBuffer(session.limits), session.core.exports.StreamCursor.start()]
  return seriesStream<Data>(session, options, (call, emit) => {
    const flush = (endsStream = false): Promise<void> =>
      buffer.drain((parts) => {
        const messages = parts.map((bytes) => ({ ...shared, bytes }))
        const sealing = { key, stream: { cursor, endsStream } }
        return sealAll(session, messages, sealing, call, async ({ front, payloadKey, plaintext }, pace) => {
          await emit(front)
          for await (const piece of keystreamPieces(session.core, payloadKey, plaintext, pace)) await emit(piece)
          collectAfter(plaintext.length)
        })
      })
    return {
      async write(chunk) {
        // A full part waits for one more byte, which shows that it is not the last.
        let rest = asData(chunk, 'A chunk')
        while ((rest = buffer.fill(rest, session.limits.streamPartBytes)).length > 0) {
          buffer.finish()
          if (buffer.wholeCount === PARTS_A_ROUND) await flush()
        }
        return buffer.wholeCount > 0
      },
      flush,
      end() {
        buffer.finish()
        return flush(true)
      },
    }
  })
}

export function decryptStream(session: Session, given?: DecryptStreamOptions): TransformStream<Uint8Array, Uint8Array> {
  const options = checkCallOptions(given, ['label', 'associatedData', 'author'])
  const expected = { ...checkExpectations(options), associatedData: takeAssociatedData(session, options) }
  const { core, limits } = session
  const buffer = new PartBuffer(limits)
  // One is at the parts that are being cut out, and the other at those that are being opened.
  const [ahead, cursor] = [core.exports.StreamCursor.start(), core.exports.StreamCursor.start()]
  /** Known once the next part's header is in. */
  let size: number | undefined
  return seriesStream<Uint8Array>(session, options, (call, emit) => {
    /** Releases every part before the first bad one, and none after it. */
    const open = async (parts: Uint8Array[]): Promise<void> => {
      let failure: { index: number; reason: QuorateError } | undefined
      const isCutOff = (index: number): boolean => failure !== undefined && failure.index < index
      await unlockAll(
        session,
        parts.map((bytes) => ({ ...expected, bytes, cursor })),
        call,
        (index, reason) => void (isCutOff(index) || (failure = { index, reason })),
        async ({ index, payload, payloadKey, unlocked }, pace) => {
          if (isCutOff(index)) return
          const pieces: Uint8Array[] = []
          // Each piece is hashed while it is still in the processor's cache.
          async function* decrypted(): AsyncGenerator<Uint8Array> {
            for await (const piece of keystreamPieces(core, payloadKey, payload, pace)) {
              pieces.push(piece)
              yield piece
            }
          }
          unlocked.authenticate(await digestOf(core, expected.associatedData, payload.length, decrypted(), pace))
          while (pieces.length > 0) await emit(pieces.shift()!)
          collectAfter(payload.length)
        },
      )
      if (failure) throw failure.reason
    }
    const flush = (): Promise<void> => buffer.drain(open)

    const readHeader = async (): Promise<number> => {
      const key = ahead.lastKey
      let sizeOfPart: number
      try {
        sizeOfPart = ahead.read(buffer.unfinished.subarray(0, limits.headerBytes))
      } catch (error) {
        await flush()
        throw error
      }
      // Holders take parts under two keys for two streams.
      if (!equalBytes(key, ahead.lastKey)) await flush()
      return sizeOfPart
    }
    /** Returns whether the unfinished part was whole. */
    const finishPart = async (): Promise<boolean> => {
      size ??= await readHeader()
      if (buffer.unfinished.length < size) return false
      buffer.finish(size)
      size = undefined
      if (buffer.wholeCount === PARTS_A_ROUND) await flush()
      return true
    }
    return {
      async write(chunk) {
        for (let rest = asBytes(chunk, 'A chunk'); ;) {
          rest = buffer.fill(rest, size ?? limits.headerBytes)
          if (buffer.unfinished.length < (size ?? limits.headerBytes)) return buffer.wholeCount > 0
          await finishPart()
        }
      },
      flush,
      async end() {
        while (buffer.unfinished.length > 0 && (await finishPart()));
        await flush()
        if (!cursor.hasEnded)
          throw new QuorateError('INVALID_CIPHERTEXT', 'This stream is cut short: its last part is missing.')
      },
    }
  })
}
