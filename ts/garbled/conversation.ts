import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import type { Session } from '../device/session.js'
import { QuorateError } from '../error.js'
import { abortError, throwIfAborted } from '../input.js'
import type { Envelope } from '../network/envelope.js'
import { closedError } from '../quorum/requester.js'
import { Line, NONCE_LENGTH } from './line.js'
import { FRAME_VERSION, type Listener, stopError, stopFields, Switchboard } from './switchboard.js'

/** A party that says it is alive may be waiting on a person. */
const PATIENCE_MS = 5 * 60_000
const MAX_TICK_MS = 1000
/** The window and the largest message, which opens 2^17 labels. */
const CAPACITY_BYTES = 4 * 1024 * 1024
/** A holder is sent no tables or labels, and others decide how many runs it has. */
const HOLDER_CAPACITY_BYTES = 64 * 1024

export const newNonce = (): string => bytesToHex(randomBytes(NONCE_LENGTH / 2))

export interface ConversationOptions {
  readonly run: string
  /** The two garblers, and then the evaluator. */
  readonly parties: readonly string[]
  /** Whether this device's first messages start the others' runs. */
  readonly isRequest?: boolean
  /** The evaluator's nonce, if its request started this run. */
  readonly answers?: string
  /** What to check when a party never turns up. */
  readonly advice: string
  readonly timeout?: number
  readonly signal?: AbortSignal
}

/** Refuses a device that has been revoked or removed, this one included. */
export function requireMembers({ group }: Session, devices: readonly string[]): void {
  if (group.isRemoved) throw new QuorateError('DENIED', 'This device has been removed from the group.')
  const strangers = devices.filter((device) => !group.members.some(({ id }) => id === device))
  if (strangers.length > 0)
    throw new QuorateError('DENIED', 'A party is not, or no longer, a member of the group.', { devices: strangers })
}

/** One device's traffic with the other two parties of a run. */
export class Conversation implements Listener {
  readonly session: Session
  readonly parties: readonly string[]
  readonly #options: ConversationOptions
  readonly #nonce = newNonce()
  readonly #lines = new Map<string, Line>()
  readonly #tickMs: number
  readonly #timeout: number
  readonly #undo: (() => void)[] = []
  #ending: AbortController | undefined
  /** `relayed` is set if it is only another party's word, and then what has arrived can still be read. */
  #failure: { readonly error: Error; readonly relayed?: object } | undefined
  #waiting: { readonly line: Line; ticks: number; wake(): void } | undefined

  /** Runs `work`, and tells the other parties if it fails. */
  static async hold<Result>(
    session: Session,
    options: ConversationOptions,
    work: (conversation: Conversation) => Promise<Result>,
  ): Promise<Result> {
    const conversation = new Conversation(session, options)
    try {
      const result = await work(conversation)
      await conversation.#flush()
      return result
    } catch (error) {
      conversation.#fail(error as Error)
      const failure = conversation.#failure
      const fields = (failure?.error === error && failure?.relayed) || stopFields(error)
      for (const line of conversation.#lines.values()) line.stop(fields)
      throw error
    } finally {
      for (const step of conversation.#undo) step()
      for (const line of conversation.#lines.values()) line.wipe()
    }
  }

  private constructor(session: Session, options: ConversationOptions) {
    const { run, parties, isRequest = false, answers, timeout = session.timeout, signal } = options
    throwIfAborted(signal)
    requireMembers(session, parties)
    const [board, address] = [Switchboard.of(session), { group: session.group.id, run }]
    this.#undo.push(board.add(address, this))
    this.session = session
    this.parties = parties
    this.#options = options
    this.#timeout = timeout
    this.#tickMs = Math.min(MAX_TICK_MS, Math.ceil(timeout / 4))

    for (const peer of parties.filter((party) => party !== session.self)) {
      const line = new Line(peer, {
        transmit: (...frame) => board.transmit(peer, address, this.#nonce, ...frame),
        capacity: answers === undefined ? CAPACITY_BYTES : HOLDER_CAPACITY_BYTES,
        isRequest,
      })
      if (answers !== undefined && peer === parties[2]) line.answer(answers)
      this.#lines.set(peer, line)
      session.link.reach(peer)
    }

    const timer = setInterval(() => this.#tick(), this.#tickMs)
    const abort = (): void => signal && this.#fail(abortError(signal))
    signal?.addEventListener('abort', abort)
    this.#undo.push(
      () => clearInterval(timer),
      () => signal?.removeEventListener('abort', abort),
      session.onClose(() => this.#fail(closedError())),
      session.group.onChange(() => this.#checkMembers()),
    )
  }

  /** Aborts when the run fails. */
  get signal(): AbortSignal {
    this.#ending ??= new AbortController()
    if (this.#failure !== undefined) this.#ending.abort(this.#failure.error)
    return this.#ending.signal
  }

  /** Waits for something other than a party, such as a person, for as long as the run lasts. */
  async during<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    if (this.#failure !== undefined) throw this.#failure.error
    let isSettled = false
    const result = work(this.signal)
    const settle = (): void => {
      isSettled = true
      this.#waiting?.wake()
    }
    void result.then(settle, settle)
    await this.#until(this.#lineTo(this.session.self === this.parties[2] ? 0 : 2), () => isSettled)
    if (this.signal.aborted) throw this.signal.reason
    return result
  }

  /** Just after waking, a device first waits for word of revocations. */
  async admitParties(): Promise<void> {
    for (const peer of this.#lines.keys()) await this.session.group.whenInformed(peer)
    this.#requireStanding()
  }

  /** Takes over the message. */
  async send(party: number, message: Uint8Array): Promise<void> {
    const line = this.#lineTo(party)
    await this.#until(line, () => line.hasRoom)
    line.send(message)
  }

  async receive(party: number): Promise<Uint8Array | undefined> {
    const line = this.#lineTo(party)
    await this.#until(line, () => line.hasMessage)
    return line.take()
  }

  accept(from: string, frame: Envelope): void {
    const line = this.#lines.get(from)
    if (line === undefined || (this.#failure !== undefined && this.#failure.relayed === undefined)) return
    const { head } = frame
    try {
      if (head.version !== FRAME_VERSION) {
        throw new QuorateError(
          'UNSUPPORTED_VERSION',
          'Another party runs a later release of Quorate. Upgrade this device.',
        )
      }
      if (line.accept(frame, this.#nonce) && head.type === 'stop') {
        const error = stopError(from, head, this.parties)
        this.#fail(error, { code: error.code, reason: head.reason, devices: error.devices })
      }
    } catch (error) {
      if (!(error instanceof QuorateError)) throw error
      this.#fail(new QuorateError(error.code, error.message, { devices: [from] }))
    }
    this.#waiting?.wake()
  }

  reconnected(device: string): void {
    if (this.#checkMembers()) this.#lines.get(device)?.repeat()
  }

  #lineTo(party: number): Line {
    return this.#lines.get(this.parties[party]) as Line
  }

  #checkMembers(): boolean {
    try {
      requireMembers(this.session, this.parties)
      return true
    } catch (error) {
      this.#fail(error as Error)
      return false
    }
  }

  #requireStanding(): void {
    if (this.#failure !== undefined && this.#failure.relayed === undefined) throw this.#failure.error
    requireMembers(this.session, this.parties)
  }

  async #until(line: Line, isReady: () => boolean): Promise<void> {
    const waiting = { line, ticks: 0, wake: (): void => undefined }
    if (!line.isMissing) line.silentTicks = 0
    try {
      for (this.#requireStanding(); !isReady(); this.#requireStanding()) {
        if (this.#failure !== undefined) throw this.#failure.error
        line.use()
        this.#waiting = waiting
        await new Promise<void>((resolve) => (waiting.wake = resolve))
      }
    } finally {
      this.#waiting = undefined
    }
  }

  /**
   * This party has its result either way, but the others still need its last messages. The evaluator waits until they
   * are read. A garbler has nothing left to send unless it is a holder, whose client would ask again.
   */
  async #flush(): Promise<void> {
    if (this.session.self !== this.parties[2]) return this.#lineTo(2).acknowledge()
    for (const line of this.#lines.values()) await this.#until(line, () => !line.hasUnread).catch(() => undefined)
  }

  /** Time is counted in ticks, so that a thread that was busy or suspended does not blame the others. */
  #tick(): void {
    const waiting = this.#waiting
    const fail = ({ peer }: Line, message: string): void =>
      this.#fail(new QuorateError('UNREACHABLE', message, { devices: [peer] }))
    for (const line of this.#lines.values()) {
      // A party that has joined may be silent because it is done, so it is watched only while it is needed.
      if (!line.isMissing && line !== waiting?.line) continue
      this.session.link.reach(line.peer)
      line.probe()
      if (line.silentTicks++ * this.#tickMs < this.#timeout) continue
      if (line.isMissing) fail(line, `A party did not turn up, and the run timed out. ${this.#options.advice}`)
      else fail(line, 'A party stopped answering, and the run timed out.')
    }
    if (waiting !== undefined && waiting.ticks++ * this.#tickMs >= Math.max(PATIENCE_MS, this.#timeout)) {
      fail(waiting.line, 'The run timed out after five minutes in which a party, or its policy, did not go on.')
    }
  }

  #fail(error: Error, relayed?: object): void {
    if (
      this.#failure === undefined ||
      (this.#failure.relayed !== undefined && relayed === undefined && this.#failure.error !== error)
    ) {
      this.#failure = { error, relayed }
    }
    this.#ending?.abort(error)
    this.#waiting?.wake()
  }
}
