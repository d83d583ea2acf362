import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { awakeTime } from '../awake.js'
import type { Round } from '../engine/generated/device/index.js'
import { QuorateError } from '../error.js'
import { abortError, throwIfAborted } from '../input.js'
import { Listeners } from '../listeners.js'
import type { GroupMembership } from '../membership/index.js'
import { pack, unpack } from '../network/envelope.js'
import type { Link } from '../network/link.js'
import { Call, type Question } from './call.js'
import { Slots } from './slots.js'
import type { Waker } from './waker.js'
import { ANSWER_TOPIC, type Context, PERSON_MS, REQUEST_TOPIC, type RequestHead } from './wire.js'

const TICKET_BYTES = 16
/** Calls of one operation in flight. Later ones queue here, so that no holder has to turn them away. */
const SLOTS = 64
const BYTES_A_SLOT = 512 * 1024

export interface AskOptions {
  readonly signal?: AbortSignal | undefined
  readonly onProgress?: ((fraction: number) => void) | undefined
  readonly timeout?: number | undefined
  readonly requestId?: string | undefined
  readonly context?: Context | undefined
  /** More calls with this `requestId` will follow, so holders keep their decision until `release`. */
  readonly isOneOfSeries?: boolean
}

const refusedByPerson = new WeakSet<object>()

/** Whether a call was refused by policies alone, so that asking again in other words bothers nobody. */
export function isAutomaticRefusal(error: unknown): boolean {
  return error instanceof QuorateError && error.code === 'DENIED' && !refusedByPerson.has(error)
}

export function closedError(): QuorateError {
  return new QuorateError('CLOSED', 'This device has been closed. Open it again to use it.')
}

/** The requester's side: runs each call, and routes holders' messages to it. */
export class Requester {
  readonly liars = new Listeners<{ group: string; device: string }>()
  readonly #self: string
  readonly #link: Link
  readonly #timeout: number
  readonly #waker: Waker
  readonly #calls = new Map<string, Call>()
  readonly #tickets = new Map<string, Uint8Array>()
  readonly #slots = {
    encrypt: new Slots(SLOTS),
    decrypt: new Slots(SLOTS),
    sign: new Slots(SLOTS),
    grant: new Slots(SLOTS),
  }
  /** Calls that ended while a holder that may be prompting for them was away. */
  readonly #unwithdrawn = new Set<{ device: string; id: string; ended: number }>()
  readonly #idPrefix = bytesToHex(randomBytes(8))
  #lastId = 0
  #lastAttempt = 0
  #isClosed = false

  constructor(self: string, link: Link, timeout: number, waker: Waker) {
    this.#waker = waker
    this.#self = self
    this.#link = link
    this.#timeout = timeout
    link.handle(ANSWER_TOPIC, (from, bytes) => this.#receive(from, bytes))
    link.onConnect((device) => {
      this.#withdrawLate(device)
      this.#advanceAll()
    })
    link.onDisconnect((device) => {
      this.#tickets.delete(device)
      for (const call of this.#calls.values()) call.disconnected(device)
    })
  }

  /** The one path to a quorum. The caller frees the round. */
  ask(group: GroupMembership, question: Question, options: AskOptions): Promise<Round> {
    const weight = 1 + Math.floor(question.bytes / BYTES_A_SLOT)
    const since = awakeTime()
    return this.#slots[question.operation].run(weight, options.signal, () => this.#run(group, question, options, since))
  }

  /** Ends a series of calls. */
  release(group: GroupMembership, id: string): void {
    if (this.#isClosed) return
    for (const member of group.members)
      if (member.role === 'holder' && member.id !== this.#self) this.#withdraw(member.id, id)
  }

  close(): void {
    this.#isClosed = true
    for (const call of this.#calls.values()) call.fail(closedError())
  }

  #run(group: GroupMembership, question: Question, options: AskOptions, since: number): Promise<Round> {
    const { signal, requestId, onProgress, context = {}, timeout = this.#timeout } = options
    const id = requestId ?? `${this.#idPrefix}-${++this.#lastId}`
    if (this.#isClosed) throw closedError()
    if (this.#calls.has(id)) throw new QuorateError('INVALID_INPUT', 'Another call with this requestId is under way.')
    throwIfAborted(signal)

    return new Promise((resolve, reject) => {
      const abort = (): void => signal && call.fail(abortError(signal))
      const stopWatching = group.onChange(() => call.advance())
      const call: Call = new Call({
        ...{ self: this.#self, link: this.#link, tickets: this.#tickets, waker: this.#waker },
        ...{ group, question, id, context, timeout, since, onProgress },
        nextAttempt: () => ++this.#lastAttempt,
        onLiar: (device) => this.liars.emit({ group: group.id, device }),
        settle: (outcome) => {
          this.#calls.delete(id)
          stopWatching()
          signal?.removeEventListener('abort', abort)
          // A call that has its own id may be resumed when this device is opened again.
          const mayGoOn = options.isOneOfSeries === true || (this.#isClosed && requestId !== undefined)
          if (!mayGoOn) for (const device of call.engaged) this.#withdraw(device, id)
          if ('round' in outcome) return resolve(outcome.round)
          if (call.waitedOnPerson && outcome.error instanceof QuorateError) refusedByPerson.add(outcome.error)
          reject(outcome.error)
        },
      })
      this.#calls.set(id, call)
      signal?.addEventListener('abort', abort)
      call.start()
    })
  }

  #receive(from: string, bytes: Uint8Array): void {
    const envelope = unpack(bytes)
    if (envelope.head.type === 'ticket' && envelope.body.length === TICKET_BYTES) {
      this.#tickets.set(from, new Uint8Array(envelope.body))
      this.#advanceAll()
      return
    }
    const call = [...this.#calls.values()].find(({ attemptNumber }) => attemptNumber === envelope.head.attempt)
    call?.receive(from, envelope)
  }

  #advanceAll(): void {
    for (const call of [...this.#calls.values()]) call.advance()
  }

  #withdraw(device: string, id: string): void {
    if (this.#link.isConnected(device)) {
      this.#link.send(device, REQUEST_TOPIC, pack({ type: 'withdraw', id } satisfies RequestHead))
      return
    }
    const now = performance.now()
    for (const late of this.#unwithdrawn) {
      if (now - late.ended < PERSON_MS) break
      this.#unwithdrawn.delete(late)
    }
    this.#unwithdrawn.add({ device, id, ended: now })
  }

  #withdrawLate(device: string): void {
    for (const late of [...this.#unwithdrawn].filter((late) => late.device === device)) {
      this.#unwithdrawn.delete(late)
      if (!this.#calls.has(late.id)) this.#withdraw(device, late.id)
    }
  }
}
