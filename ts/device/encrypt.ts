import type { StreamCursor } from '../engine/generated/device/index.js'
import { asData, type Data } from '../input.js'
import { owning } from '../quorum/core.js'
import { type CallOptions, phase } from './call-options.js'
import { Pace } from './pace.js'
import { digestOf, gather, ITEM_COST, keystreamPieces, PAYLOAD_KEY_BYTES } from './payload.js'
import { checkLabel, checkPlaintextSize, type Session } from './session.js'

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
}

const NOTHING = new Uint8Array()
export const HEADER_COST_BYTES = 200

function copyWithinLimit(session: Session, data: unknown, what: string): Uint8Array {
  const bytes = asData(data, what)
  checkPlaintextSize(session, bytes.length, what)
  return bytes === data ? new Uint8Array(bytes) : bytes
}

/** `common` is the one copy that serves every item of a list that has none of its own. */
export function takeAssociatedData(
  session: Session,
  { associatedData }: MessageOptions,
  common: Uint8Array = NOTHING,
): Uint8Array {
  return associatedData === undefined ? common : copyWithinLimit(session, associatedData, 'associatedData')
}

export function takePlaintext(
  session: Session,
  data: unknown,
  options: MessageOptions,
  common?: Uint8Array,
): Plaintext {
  return {
    label: checkLabel(session, options.label),
    associatedData: takeAssociatedData(session, options, common),
    bytes: copyWithinLimit(session, data, 'A message'),
  }
}

interface Sealing {
  readonly key: string
  /** If the messages are the next parts of a stream. */
  readonly stream?: { readonly cursor: StreamCursor; readonly endsStream: boolean }
}

/** A message whose payload is still to be encrypted. */
interface Sealed {
  /** All of the ciphertext that precedes the payload. */
  readonly front: Uint8Array
  readonly payloadKey: Uint8Array
  readonly plaintext: Uint8Array
}

/** Gets the keys of messages under one request, and hands each to `write` in turn. */
export function sealAll(
  session: Session,
  messages: readonly Plaintext[],
  { key, stream }: Sealing,
  options: CallOptions,
  write: (sealed: Sealed, pace: Pace) => Promise<void>,
): Promise<void> {
  const { core } = session
  const cost = messages.reduce((sum, { bytes }) => sum + bytes.length + ITEM_COST, 0)
  return owning(core.exports.Drafts.empty(), async (drafts) => {
    if (stream) drafts.continueStream(stream.cursor, stream.endsStream)
    const committing = new Pace(phase(options, 0, 0.2), cost)
    for (const { bytes, label, associatedData } of messages) {
      drafts.add(label, await digestOf(core, associatedData, bytes.length, [bytes], committing))
      await committing.advance(ITEM_COST)
    }

    const bytes = messages.reduce((sum, { label }) => sum + label.length + HEADER_COST_BYTES, 0)
    const start = (tickets: Uint8Array, counter: bigint) => drafts.round(session.group.handle, key, tickets, counter)
    await owning(await session.ask({ operation: 'encrypt', bytes, start }, phase(options, 0.2, 0.7)), async (round) => {
      const pace = new Pace(phase(options, 0.7, 1), cost)
      for (const [index, { bytes: plaintext }] of messages.entries()) {
        stream?.cursor.advance(round, index)
        const keyAndFront = drafts.seal(round, index, session.key)
        const [payloadKey, front] = [keyAndFront.subarray(0, PAYLOAD_KEY_BYTES), keyAndFront.slice(PAYLOAD_KEY_BYTES)]
        await write({ front, payloadKey, plaintext }, pace).finally(() => payloadKey.fill(0))
        await pace.advance(ITEM_COST)
      }
    })
  })
}

export async function encryptAll(
  session: Session,
  messages: readonly Plaintext[],
  key: string,
  options: CallOptions,
): Promise<Uint8Array[]> {
  const ciphertexts: Uint8Array[] = []
  await sealAll(session, messages, { key }, options, async ({ front, payloadKey, plaintext }, pace) => {
    const ciphertext = new Uint8Array(front.length + plaintext.length)
    ciphertext.set(front)
    await gather(keystreamPieces(session.core, payloadKey, plaintext, pace), ciphertext.subarray(front.length))
    ciphertexts.push(ciphertext)
  })
  return ciphertexts
}
