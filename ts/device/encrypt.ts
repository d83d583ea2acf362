import type { StreamCursor } from '../engine/generated/device/index.js'
import { asData, copyOfData, type Data } from '../input.js'
import { owning } from '../quorum/core.js'
import { type CallOptions, phase } from './call-options.js'
import { applyKeystream, digestOf, ITEM_COST, PAYLOAD_KEY_BYTES } from './payload.js'
import { checkLabel, checkPlaintextSize, Pace, type Session } from './session.js'

export interface MessageOptions {
  /** Public, and shown to holders' policies. It cannot be changed without losing the key. */
  readonly label?: string
  /** Not stored. Decrypting needs the same bytes. */
  readonly associatedData?: Data
}

/** A checked message that the caller can no longer change. */
export interface Plaintext {
  readonly bytes: Uint8Array
  readonly label: string
  readonly associatedData: Uint8Array
  /** For a part of a stream, which must be alone in its call. */
  readonly part?: { readonly cursor: StreamCursor; readonly isLast: boolean }
}

const NOTHING = new Uint8Array()
export const HEADER_COST_BYTES = 200

export function copyWithinLimit(session: Session, data: unknown, what: string): Uint8Array {
  const bytes = asData(data, what)
  checkPlaintextSize(session, bytes.length, what)
  return bytes === data ? copyOfData(bytes, what) : bytes
}

export function takeAssociatedData(session: Session, { associatedData }: MessageOptions): Uint8Array {
  return associatedData === undefined ? NOTHING : copyWithinLimit(session, associatedData, 'associatedData')
}

export function takePlaintext(session: Session, data: unknown, options: MessageOptions): Plaintext {
  return {
    label: checkLabel(session, options.label),
    associatedData: takeAssociatedData(session, options),
    bytes: copyWithinLimit(session, data, 'A message'),
  }
}

/** Encrypts messages under one request. A stream's part comes in two pieces, which saves copying it. */
export function encryptAll(
  session: Session,
  messages: readonly Plaintext[],
  key: string,
  options: CallOptions,
): Promise<Uint8Array[]> {
  const { core } = session
  const cost = messages.reduce((sum, { bytes }) => sum + bytes.length + ITEM_COST, 0)
  return owning(core.exports.Drafts.empty(), async (drafts) => {
    const committing = new Pace(phase(options, 0, 0.2), cost)
    for (const { bytes, label, associatedData, part } of messages) {
      const digest = await digestOf(core, associatedData, bytes, committing)
      if (part === undefined) drafts.add(label, digest)
      else drafts.addPart(label, digest, part.cursor, part.isLast)
      await committing.advance(ITEM_COST)
    }

    const bytes = messages.reduce((sum, { label }) => sum + label.length + HEADER_COST_BYTES, 0)
    const start = (tickets: Uint8Array, counter: bigint) => drafts.round(session.group.handle, key, tickets, counter)
    return owning(
      await session.ask({ operation: 'encrypt', bytes, start }, phase(options, 0.2, 0.7)),
      async (round) => {
        const sealing = new Pace(phase(options, 0.7, 1), cost)
        const ciphertexts: Uint8Array[] = []
        for (const [index, message] of messages.entries()) {
          message.part?.cursor.advance(round)
          const keyAndFront = drafts.seal(round, index, session.key)
          const [payloadKey, front] = [
            keyAndFront.subarray(0, PAYLOAD_KEY_BYTES),
            keyAndFront.subarray(PAYLOAD_KEY_BYTES),
          ]
          if (message.part === undefined) {
            const ciphertext = new Uint8Array(front.length + message.bytes.length)
            ciphertext.set(front)
            await applyKeystream(core, payloadKey, message.bytes, sealing, ciphertext.subarray(front.length))
            ciphertexts.push(ciphertext)
          } else {
            ciphertexts.push(front.slice(), await applyKeystream(core, payloadKey, message.bytes, sealing))
          }
          await sealing.advance(ITEM_COST)
        }
        return ciphertexts
      },
    )
  })
}
