// One side of the traffic between two parties of a run: in order, once each, and bounded, over a link that may drop.
import { QuorateError } from '../error.js'
import { countField, type Envelope, textField } from '../network/envelope.js'

/** A sender waits once this much is unread, so it is never more than this and one message ahead. */
const WINDOW_BYTES = 1024 * 1024
/** Counted for each message, so that a flood of tiny ones also fills a buffer. */
const OVERHEAD_BYTES = 1024
export const NONCE_LENGTH = 32

const costOf = (message: Uint8Array): number => message.length + OVERHEAD_BYTES

export type FrameType = 'join' | 'request' | 'data' | 'beat' | 'stop'
export type Transmit = (type: FrameType, fields?: object, body?: Uint8Array) => void

export interface LineOptions {
  readonly transmit: Transmit
  /** The most that the peer may make this side hold. */
  readonly capacity: number
  /** Whether the first message starts the peer's run, rather than waiting for it to start. */
  readonly isRequest: boolean
}

export class Line {
  readonly peer: string
  /** How many of the run's ticks have passed with no word from the peer. */
  silentTicks = 0
  readonly #options: LineOptions
  /** The nonce of the peer's run, once it has shown that it knows ours. */
  #nonce: string | undefined
  /** The nonce of its latest `join`, which may be of a run that has ended. */
  #offered: string | undefined
  #isUsed = false

  readonly #unread: Uint8Array[] = []
  #unreadBytes = 0
  #readByPeer = 0

  readonly #inbox: Uint8Array[] = []
  #inboxBytes = 0
  #read = 0
  #bytesReadSinceTelling = 0

  constructor(peer: string, options: LineOptions) {
    this.peer = peer
    this.#options = options
  }

  get isJoined(): boolean {
    return this.#nonce !== undefined
  }

  get isMissing(): boolean {
    return this.#isUsed && !this.isJoined
  }

  get hasRoom(): boolean {
    return this.#unreadBytes < WINDOW_BYTES
  }

  get hasUnread(): boolean {
    return this.#unread.length > 0
  }

  get hasMessage(): boolean {
    return this.#inbox.length > 0
  }

  /** For the side that a `request` has started: that was the peer's first message. */
  answer(nonce: string): void {
    this.#nonce = nonce
    this.#read = 1
  }

  /** Looks for the peer's run. A line that the protocol never uses costs no traffic. */
  use(): void {
    if (this.#isUsed) return
    this.#isUsed = true
    if (!this.isJoined) this.probe()
  }

  /** Takes over the message, and wipes it once the peer has read it. */
  send(message: Uint8Array): void {
    this.#unread.push(message)
    this.#unreadBytes += costOf(message)
    if (this.isJoined) this.#transmitData(this.#unread.length - 1)
    this.use()
  }

  take(): Uint8Array | undefined {
    const message = this.#inbox.shift()
    if (message === undefined) return undefined
    this.#read++
    this.#inboxBytes -= costOf(message)
    this.#bytesReadSinceTelling += costOf(message)
    if (this.#bytesReadSinceTelling >= WINDOW_BYTES / 4) this.acknowledge()
    return message
  }

  /** Asks for a sign of life, which the peer's run gives with a beat. */
  probe(): void {
    if (!this.#isUsed) return
    if (this.#options.isRequest && !this.isJoined) this.#options.transmit('request', {}, this.#unread[0])
    else this.#options.transmit('join')
  }

  acknowledge(): void {
    if (this.#bytesReadSinceTelling > 0) this.#transmit('beat')
  }

  /** After a reconnect: anything that the peer has not read may have been dropped. */
  repeat(): void {
    if (!this.isJoined) this.probe()
    else if (this.hasUnread) this.#unread.forEach((_, at) => this.#transmitData(at))
    else this.#transmit('beat')
  }

  stop(fields: object): void {
    if (this.isJoined || this.#offered !== undefined || this.#options.isRequest) this.#transmit('stop', fields)
  }

  /** Takes a frame, and says whether it is part of the peer's exchange with the run whose nonce is `own`. */
  accept({ head, body }: Envelope, own: string): boolean {
    const nonce = textField(head.me, NONCE_LENGTH)
    if (this.isJoined && nonce !== this.#nonce) return false
    if (head.type === 'join' || head.type === 'request') {
      this.#offered = nonce
      this.#transmit('beat')
      return false
    }
    if (!this.isJoined && head.you !== own) return false

    this.silentTicks = 0
    for (const message of this.#unread.splice(0, countField(head.read) - this.#readByPeer)) {
      this.#readByPeer++
      this.#unreadBytes -= costOf(message)
      message.fill(0)
    }
    if (head.type === 'data' && head.number === this.#read + this.#inbox.length) this.#keep(body)
    if (!this.isJoined) {
      this.#nonce = nonce
      // A beat may be the answer to a join, and then the peer has yet to hear its own nonce.
      if (head.type === 'beat' || this.hasUnread) this.repeat()
    }
    return true
  }

  wipe(): void {
    for (const message of [...this.#unread.splice(0), ...this.#inbox.splice(0)]) message.fill(0)
  }

  #keep(message: Uint8Array): void {
    this.#inboxBytes += costOf(message)
    if (this.#inboxBytes > this.#options.capacity) {
      throw new QuorateError('INVALID_MESSAGE', 'A party sent more than the protocol allows.')
    }
    // A copy, since a view would keep the network's whole buffer alive.
    this.#inbox.push(new Uint8Array(message))
  }

  #transmitData(at: number): void {
    this.#transmit('data', { number: this.#readByPeer + at }, this.#unread[at])
  }

  #transmit(type: FrameType, fields?: object, body?: Uint8Array): void {
    this.#bytesReadSinceTelling = 0
    this.#options.transmit(type, { you: this.#nonce ?? this.#offered, read: this.#read, ...fields }, body)
  }
}
