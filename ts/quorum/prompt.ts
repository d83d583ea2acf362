import { QuorateError } from '../error.js'
import type { ApprovalRequest, Approve } from '../policy/request.js'

/** A decision that takes longer than this is taken to be waiting on a person. */
const SLOW_MS = 500

export const NO_APPROVE = 'It has no `approve` option, so it refuses. Pass one to its Device.open.'

/** Only `true` approves. What a policy throws may be private, so it stays on this device. */
export async function consult(approve: Approve | undefined, request: ApprovalRequest): Promise<boolean> {
  try {
    const answer: unknown = await approve?.(request)
    return answer === true
  } catch {
    return false
  }
}

/** One question to the policy. It is asked once, however often the request is sent again. */
export class Prompt {
  onSlow: (() => void) | undefined
  readonly #withdrawn = new AbortController()
  #decision: Promise<boolean> | undefined
  #tell: ((approved: boolean) => void) | undefined
  #isPending = false
  #isSlow = false
  readonly #isForStream: boolean

  /** One decision covers every part of a stream. */
  constructor(isForStream: boolean) {
    this.#isForStream = isForStream
  }

  /** Whether asking afresh could bother a person twice, or count a stream twice. */
  get isWorthKeeping(): boolean {
    return (
      !this.wasWithdrawn && (this.#isPending || this.#isSlow || (this.#isForStream && this.#decision !== undefined))
    )
  }

  get isPending(): boolean {
    return this.#isPending
  }

  get wasWithdrawn(): boolean {
    return this.#withdrawn.signal.aborted
  }

  /**
   * Resolves if the policy approves, and rejects with DENIED if it does not. A later call ends this one as a refusal
   * would, so that a request that is sent again and again holds no more memory than one.
   */
  async approval(approve: Approve | undefined, request: (signal: AbortSignal) => ApprovalRequest): Promise<void> {
    if (approve === undefined) throw new QuorateError('DENIED', NO_APPROVE)
    if (this.#isSlow) this.onSlow?.()
    this.#tell?.(false)
    const told = new Promise<boolean>((resolve) => (this.#tell = resolve))
    if (!this.#isPending) {
      this.#decision ??= this.#decide(approve, request(this.#withdrawn.signal))
      void this.#decision.then((approved) => this.#tell?.(approved))
    }
    if (!(await told)) throw new QuorateError('DENIED', 'Its policy did not approve.')
  }

  withdraw(): void {
    if (this.#isPending) this.#withdrawn.abort(new QuorateError('ABORTED', 'The request was withdrawn.'))
  }

  async #decide(approve: Approve, request: ApprovalRequest): Promise<boolean> {
    this.#isPending = true
    const timer = setTimeout(() => {
      this.#isSlow = true
      this.onSlow?.()
    }, SLOW_MS)
    // A policy need not heed its signal, and may then never settle.
    const withdrawn = new Promise<boolean>((resolve) => {
      request.signal.addEventListener('abort', () => resolve(false))
    })
    const approved = await Promise.race([consult(approve, request), withdrawn])
    clearTimeout(timer)
    this.#isPending = false
    return approved
  }
}
