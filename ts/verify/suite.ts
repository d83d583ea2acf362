import { QuorateError } from '../error.js'
import { asChoice, asData } from '../input.js'

/** The wasm holds a copy of the message, and its memory never shrinks. */
const MAX_MESSAGE_BYTES = 2 ** 28

export interface SuiteOptions {
  /** The group of signatures. Public keys are in the other. The default, `G2`, is Ethereum's; drand's quicknet uses `G1`. */
  readonly signatureGroup?: 'G1' | 'G2'
  /** The IETF scheme, which sets the hash's domain tag. The default, `pop`, is Ethereum's; drand uses `basic`. */
  readonly suite?: 'pop' | 'basic'
}

export interface Suite extends Required<SuiteOptions> {
  readonly publicKeyLength: number
  readonly signatureLength: number
}

export function asSuite({ signatureGroup = 'G2', suite = 'pop' }: SuiteOptions): Suite {
  const short = asChoice(signatureGroup, 'signatureGroup', ['G1', 'G2']) === 'G1'
  return {
    signatureGroup,
    suite: asChoice(suite, 'suite', ['pop', 'basic']),
    publicKeyLength: short ? 96 : 48,
    signatureLength: short ? 48 : 96,
  }
}

export function asMessage(value: unknown): Uint8Array {
  const message = asData(value, 'message')
  if (message.length <= MAX_MESSAGE_BYTES) return message
  throw new QuorateError('LIMIT_EXCEEDED', 'A signed message has at most 256 MiB. Sign its hash instead.')
}
