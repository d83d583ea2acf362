import type { Ciphertexts, Round, StreamCursor, Unlocked } from '../engine/generated/device/index.js'
import { QuorateError } from '../error.js'
import { asBytes, type Data } from '../input.js'
import { type CiphertextInfo, owning, takeInfo } from '../quorum/core.js'
import { type CallOptions, phase } from './call-options.js'
import { HEADER_COST_BYTES, takeAssociatedData } from './encrypt.js'
import { checkExpectations, type Expectations, requireMatch } from './expectations.js'
import { Pace } from './pace.js'
import { digestOf, gather, ITEM_COST, keystreamPieces } from './payload.js'
import type { Session } from './session.js'

const SIGNATURES_A_STEP = 128

export interface OpeningOptions extends Expectations {
  /** What the message was encrypted with, if anything. */
  readonly associatedData?: Data
}

/** A ciphertext that the caller can no longer change. */
export interface Ciphertext extends Expectations {
  readonly bytes: Uint8Array
  readonly associatedData: Uint8Array
  /** For a part of a stream. */
  readonly cursor?: StreamCursor
}

/** Takes the outcome for the ciphertext at `index`. It may throw, which ends the whole call. */
export type Report = (index: number, outcome: PromiseSettledResult<Uint8Array>) => void

type Refuse = (index: number, reason: QuorateError) => void

/** A ciphertext whose key is known. Its plaintext is not to be trusted until `unlocked` has authenticated it. */
interface Opening {
  readonly index: number
  readonly payload: Uint8Array
  readonly payloadKey: Uint8Array
  readonly unlocked: Unlocked
}

interface Parsed {
  readonly ciphertext: Ciphertext
  readonly index: number
  /** Its place in the wasm's list. */
  readonly slot: number
  readonly info: CiphertextInfo
}

export function takeCiphertext(
  session: Session,
  ciphertext: unknown,
  options: OpeningOptions,
  common?: Uint8Array,
): Ciphertext {
  const bytes = asBytes(ciphertext, 'A ciphertext')
  if (bytes.length > session.limits.plaintextBytes + 2 * session.limits.headerBytes) {
    throw new QuorateError('LIMIT_EXCEEDED', 'A ciphertext holds at most 1 GiB, so this is not one.')
  }
  return {
    ...checkExpectations(options),
    associatedData: takeAssociatedData(session, options, common),
    bytes: new Uint8Array(bytes),
  }
}

/** Returns an error that is the fault of one ciphertext, and throws any other. */
function damage(reason: unknown): QuorateError {
  if (reason instanceof QuorateError && reason.code === 'INVALID_CIPHERTEXT') return reason
  throw reason
}

function slotsOf(parsed: readonly Parsed[]): Uint32Array {
  return Uint32Array.from(parsed, ({ slot }) => slot)
}

export function decryptAll(
  session: Session,
  ciphertexts: readonly Ciphertext[],
  options: CallOptions,
  report: Report,
): Promise<void> {
  const { core } = session
  const refuse: Refuse = (index, reason) => report(index, { status: 'rejected', reason })
  return unlockAll(session, ciphertexts, options, refuse, async ({ index, payload, payloadKey, unlocked }, pace) => {
    const value = await gather(keystreamPieces(core, payloadKey, payload, pace), new Uint8Array(payload.length))
    unlocked.authenticate(await digestOf(core, ciphertexts[index].associatedData, value.length, [value], pace))
    report(index, { status: 'fulfilled', value })
  })
}

/**
 * Gets the keys of ciphertexts under one request, and hands each to `open` in turn: in order, if they share a key.
 * A bad one is refused alone, and no holder is asked about it.
 */
export function unlockAll(
  session: Session,
  ciphertexts: readonly Ciphertext[],
  options: CallOptions,
  refuse: Refuse,
  open: (opening: Opening, pace: Pace) => Promise<void>,
): Promise<void> {
  return owning(session.core.exports.Ciphertexts.empty(), async (list) => {
    const sound = await screen(session, list, ciphertexts, phase(options, 0, 0.1), refuse)
    if (sound.length === 0) return options.onProgress?.(1)
    // Neighbours under one key share a proof.
    sound.sort((a, b) => Number(a.info.keyId > b.info.keyId) - Number(a.info.keyId < b.info.keyId))

    const bytes = sound.reduce((sum, { info }) => sum + info.label.length + HEADER_COST_BYTES, 0)
    const start = (): Round => list.round(session.group.handle, slotsOf(sound))
    await owning(await session.ask({ operation: 'decrypt', bytes, start }, phase(options, 0.1, 0.7)), async (round) => {
      const pace = new Pace(
        phase(options, 0.7, 1),
        sound.reduce((sum, { info }) => sum + 2 * info.length + ITEM_COST, 0),
      )
      for (const [place, { ciphertext, index, slot, info }] of sound.entries()) {
        const payload = ciphertext.bytes.subarray(ciphertext.bytes.length - info.length)
        await owning(list.unlock(slot, round, place), (unlocked) => {
          const payloadKey = unlocked.key()
          return open({ index, payload, payloadKey, unlocked }, pace).finally(() => payloadKey.fill(0))
        }).catch((reason) => refuse(index, damage(reason)))
        await pace.advance(ITEM_COST)
      }
    })
  })
}

/** Returns the ciphertexts that parse, are authentic and are what the caller expects. */
async function screen(
  session: Session,
  list: Ciphertexts,
  ciphertexts: readonly Ciphertext[],
  options: CallOptions,
  refuse: Refuse,
): Promise<Parsed[]> {
  const pace = new Pace(options, ciphertexts.length)
  const passes = (index: number, check: () => void): boolean => {
    try {
      check()
      return true
    } catch (reason) {
      refuse(index, damage(reason))
      return false
    }
  }
  const sound: Parsed[] = []
  let slot = 0
  for (let first = 0; first < ciphertexts.length; first += SIGNATURES_A_STEP) {
    const step = ciphertexts.slice(first, first + SIGNATURES_A_STEP)
    let parsed: Parsed[] = []
    for (const [offset, ciphertext] of step.entries()) {
      const [index, { bytes, cursor }] = [first + offset, ciphertext]
      passes(index, () => {
        const start = bytes.subarray(0, session.limits.headerBytes)
        const info = takeInfo(cursor === undefined ? list.add(start, bytes.length) : list.addPart(start, cursor))
        parsed.push({ ciphertext, index, info, slot: slot++ })
      })
    }
    try {
      list.verify(session.group.handle, slotsOf(parsed))
    } catch {
      parsed = parsed.filter((one) => passes(one.index, () => list.verify(session.group.handle, slotsOf([one]))))
    }
    sound.push(...parsed.filter(({ index, info, ciphertext }) => passes(index, () => requireMatch(info, ciphertext))))
    await pace.advance(step.length)
  }
  return sound
}
