import { hex } from '@scure/base'

import { keyFromDeviceId } from '../engine/device-id.js'
import type { Membership, Proposal, Step } from '../engine/generated/device/index.js'
import { QuorateError } from '../error.js'
import { Listeners } from '../listeners.js'
import { takingTurns } from '../turns.js'
import {
  type Activity,
  type Ending,
  type Host,
  type Output,
  type Prompt,
  type Snapshot,
  STORE_PREFIX,
  TOPIC,
  using,
} from './core.js'
import { requestFor } from './requests.js'

/** After a failed write, whatever was lost with it is asked for again this much later. */
const RETRY_MS = 1000

type Input = (handle: Membership, now: number) => Step

/** Gives one group's Rust state machine its storage, network, clock and user. */
export class Machine {
  readonly handle: Membership
  snapshot: Snapshot
  readonly steps = new Listeners<Ending | undefined>()
  readonly failures = new Listeners<QuorateError>()
  /** Members that this device refuses, and why, though it has stored no revocation. Opening it again clears this. */
  readonly barred = new Map<string, QuorateError>()
  readonly #host: Host
  readonly #prompts = new Map<string, AbortController>()
  readonly #inTurn = takingTurns()
  #timer: ReturnType<typeof setTimeout> | undefined
  #retry: ReturnType<typeof setTimeout> | undefined
  #lost: Input[] = []
  #isClosed = false
  #caller: object | undefined

  constructor(host: Host, handle: Membership) {
    this.#host = host
    this.handle = handle
    this.snapshot = handle.snapshot() as Snapshot
  }

  get isClosed(): boolean {
    return this.#isClosed
  }

  get activity(): Activity {
    return this.#isClosed ? { pending: undefined, lagging: [], faults: [] } : (this.handle.activity() as Activity)
  }

  /** Takes up a stored group: reconnects, and resumes any ceremony. */
  resume(): void {
    this.#host.link.keep(this.snapshot.id, this.snapshot.contacts)
    this.#schedule()
  }

  /** `onAccepted` is called once the proposal is durable, before anything comes of it. */
  propose(caller: object, input: Input, onAccepted: () => void): Promise<void> {
    return this.#run(input, () => {
      this.#caller = caller
      onAccepted()
    })
  }

  /** The members that a proposal would revoke at once. It changes nothing. */
  wouldRevoke(proposal: Proposal): string[] {
    if (this.#isClosed) return []
    try {
      return using(this.handle.propose(proposal, performance.now()), (step) => this.handle.revokedBy(step) as string[])
    } catch (error) {
      // A proposal that is refused revokes nobody, and says why when it is made.
      if (error instanceof QuorateError) return []
      throw error
    }
  }

  /** Does nothing if another caller's proposal has been accepted since. */
  giveUp(caller: object): void {
    void this.#insist((handle, now) => (this.#caller === caller ? handle.giveUp(now) : handle.tick(now)))
  }

  /** Inputs take effect one at a time, each once its state is durable. */
  #run(input: Input, onAccepted?: () => void): Promise<void> {
    return this.#inTurn(() => this.#step(input, onAccepted))
  }

  /** For inputs that nobody waits on. A failed write is made up for later. */
  async feed(input: Input): Promise<void> {
    await this.#run(input).catch((error: unknown) => {
      if (!(error instanceof QuorateError)) throw error
    })
  }

  /** Runs between two inputs, when no write is under way. */
  whenIdle(action: () => void): void {
    void this.#inTurn(async () => this.#isClosed || action())
  }

  connected(device: string): void {
    if (this.snapshot.contacts.includes(device))
      void this.feed((handle, now) => handle.connected(keyFromDeviceId(device), now))
  }

  disconnected(device: string): void {
    void this.feed((handle, now) => handle.disconnected(keyFromDeviceId(device), now))
  }

  /** Stops at once, and wipes the shares from memory when the write under way has ended. */
  async close(): Promise<void> {
    if (this.#isClosed) return
    this.#isClosed = true
    clearTimeout(this.#timer)
    clearTimeout(this.#retry)
    for (const id of [...this.#prompts.keys()]) this.#withdraw(id)
    this.failures.emit(closedError())
    await this.#inTurn(async () => this.handle.free())
  }

  async #step(input: Input, onAccepted?: () => void): Promise<void> {
    if (this.#isClosed) throw closedError()
    const step = input(this.handle, performance.now())
    const stored = step.stored()
    try {
      if (stored !== undefined) await this.#write(stored, step)
      if (this.#isClosed) throw closedError()
    } catch (error) {
      step.free()
      throw error
    }
    const outputs = this.handle.apply(step) as Output[]
    const before = this.snapshot
    if (stored !== undefined) this.snapshot = this.handle.snapshot() as Snapshot
    onAccepted?.()

    let ending: Ending | undefined
    for (const output of outputs) {
      if (output.type === 'send') for (const to of output.to) this.#host.link.send(to, TOPIC, output.bytes)
      else if (output.type === 'prompt') void this.#ask(output)
      else if (output.type === 'withdraw') this.#withdraw(hex.encode(output.id))
      else ending = output
    }
    // After sending, so that a device that is dropped here still gets its last message.
    if (stored !== undefined && (String(before.contacts) !== String(this.snapshot.contacts) || before.epoch === 0)) {
      this.#host.link.keep(this.snapshot.id, this.snapshot.contacts)
    }
    this.#schedule()
    this.steps.emit(ending)
  }

  async #write(stored: Uint8Array, step: Step): Promise<void> {
    try {
      await this.#host.store.set(STORE_PREFIX + this.snapshot.id, stored)
    } catch (cause) {
      const refusal = new QuorateError('STORAGE', 'The requester has been revoked, and that could not be stored.')
      for (const device of this.handle.revokedBy(step) as string[]) this.barred.set(device, refusal)
      const error =
        cause instanceof QuorateError ? cause : new QuorateError('STORAGE', 'The group could not be stored.', { cause })
      clearTimeout(this.#timer)
      if (!this.#isClosed) this.#retry ??= setTimeout(() => this.#recover(), RETRY_MS)
      this.failures.emit(error)
      throw error
    } finally {
      stored.fill(0)
    }
  }

  #recover(): void {
    this.#retry = undefined
    for (const input of this.#lost.splice(0)) void this.#insist(input)
    for (const device of this.snapshot.contacts) if (this.#host.link.isConnected(device)) this.connected(device)
    void this.feed((handle, now) => handle.tick(now))
  }

  /** For an input that no peer would repeat. */
  async #insist(input: Input): Promise<void> {
    await this.#run(input).catch(() => this.#lost.push(input))
  }

  #schedule(): void {
    clearTimeout(this.#timer)
    const deadline = this.handle.deadline()
    if (deadline === undefined || this.#retry !== undefined) return
    const tick = (): void => void this.feed((handle, now) => handle.tick(now))
    this.#timer = setTimeout(tick, Math.max(0, deadline - performance.now()) + 1)
  }

  async #ask(prompt: Prompt): Promise<void> {
    const [id, controller] = [hex.encode(prompt.id), new AbortController()]
    this.#prompts.set(id, controller)
    const request = requestFor(prompt, this.snapshot, this.#host.link, controller.signal)
    const approved = await this.#host.approve(request).catch(() => false)
    if (controller.signal.aborted) return
    this.#prompts.delete(id)
    await this.#insist((handle, now) => handle.decided(prompt.id, approved, now))
  }

  #withdraw(id: string): void {
    this.#prompts.get(id)?.abort(new QuorateError('ABORTED', 'The request was withdrawn.'))
    this.#prompts.delete(id)
  }
}

export function closedError(): QuorateError {
  return new QuorateError(
    'CLOSED',
    'The device has been closed. A change that others rely on resumes when it is opened again.',
  )
}
