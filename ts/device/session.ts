import { utf8ToBytes } from '@noble/hashes/utils.js'
import type { DeviceKey, Limits, Round } from '../engine/generated/device/index.js'
import { yieldIfDue } from '../engine/yield.js'
import { QuorateError } from '../error.js'
import { asText, throwIfAborted } from '../input.js'
import type { GroupMembership } from '../membership/index.js'
import type { Link } from '../network/link.js'
import type { ApprovalRequest } from '../policy/request.js'
import type { Question } from '../quorum/call.js'
import type { GrantBook } from '../quorum/grant-book.js'
import type { AskOptions } from '../quorum/requester.js'
import type { CiphertextInfo, Core } from '../quorum/core.js'
import type { Store } from '../storage/storage.js'
import type { CallOptions } from './call-options.js'
import type { Letter } from './mailbox.js'

/** What an operation needs of its device and group. */
export interface Session {
  readonly self: string
  readonly core: Core
  readonly limits: Omit<Limits, 'free' | typeof Symbol.dispose>
  readonly workers: number | undefined
  readonly timeout: number
  /** These three are the whole device's, and so the same for each of its groups. */
  readonly link: Link
  readonly store: Store
  /** Asks the device's policy, and logs its answer. */
  decide(request: ApprovalRequest): Promise<boolean>
  /** Whether the device was given `approve`. Without it, `decide` refuses. */
  readonly hasPolicy: boolean
  /** Both throw once the device is closed, so read them again after each `await`. */
  readonly key: DeviceKey
  readonly group: GroupMembership
  readonly grants: GrantBook
  ask(question: Question, options: AskOptions): Promise<Round>
  release(requestId: string): void
  /** The step is awaited while storage and network still work. Returns a function that takes it back. */
  onClose(step: () => unknown): () => void
  post(to: string, letter: Letter, options: CallOptions): Promise<void>
}

/** Counts a long loop's work: reports it, lets the event loop run, and stops when the call is aborted. */
export class Pace {
  readonly #options: CallOptions
  readonly #total: number
  #done = 0
  #reported = 0

  constructor(options: CallOptions, total: number) {
    this.#options = options
    this.#total = total
  }

  async advance(amount: number): Promise<void> {
    this.#done += amount
    const fraction = this.#done >= this.#total ? 1 : this.#done / this.#total
    if (fraction === 1 ? this.#reported < 1 : fraction >= this.#reported + 0.01) {
      this.#reported = fraction
      this.#options.onProgress?.(fraction)
    }
    await yieldIfDue()
    throwIfAborted(this.#options.signal)
  }
}

export function checkLabel({ limits }: Session, label: unknown = ''): string {
  const text = asText(label, 'label')
  const mayBeLong = 3 * text.length > limits.labelBytes
  if (mayBeLong && (text.length > limits.labelBytes || utf8ToBytes(text).length > limits.labelBytes)) {
    throw new QuorateError('LIMIT_EXCEEDED', `A label has at most ${limits.labelBytes} bytes.`)
  }
  return text
}

export function checkPlaintextSize({ limits }: Session, bytes: number, what: string): void {
  if (bytes > limits.plaintextBytes) {
    throw new QuorateError('LIMIT_EXCEEDED', `${what} may have at most 1 GiB, not ${bytes} bytes. Split it.`)
  }
}

/** What a reader may require of a ciphertext, so that one is not swapped for another. */
export interface Expectations {
  /** If given, the ciphertext's label must be this. */
  readonly label?: string
  /** If given, the ciphertext must be by the device with this id. */
  readonly author?: string
}

export function checkExpectations({ label, author }: Expectations): Expectations {
  return {
    label: label === undefined ? undefined : asText(label, 'label'),
    author: author === undefined ? undefined : asText(author, 'author'),
  }
}

export function requireMatch(info: CiphertextInfo, expected: Expectations): void {
  for (const field of ['label', 'author'] as const) {
    if (expected[field] !== undefined && expected[field] !== info[field]) {
      throw new QuorateError('INVALID_CIPHERTEXT', `This ciphertext's ${field} is not the one that was given.`)
    }
  }
}
