import type { Session } from '../device/session.js'
import { type ErrorCode, QuorateError } from '../error.js'
import { type Envelope, pack, textField, unpack } from '../network/envelope.js'
import type { Link } from '../network/link.js'
import { quote } from '../text.js'
import type { FrameType } from './line.js'

const TOPIC = 'garbled'
export const FRAME_VERSION = 1
const MAX_RUN_LENGTH = 300
const MAX_REASON_LENGTH = 300

/** The codes that mean the same to the other parties. To them, any other failure is a party that has gone. */
const SHARED_CODES: readonly ErrorCode[] = [
  'DENIED',
  'INVALID_CIPHERTEXT',
  'INVALID_INPUT',
  'INVALID_MESSAGE',
  'LIMIT_EXCEEDED',
  'NO_QUORUM',
  'STALE',
  'UNREACHABLE',
  'UNSUPPORTED_VERSION',
]

/** Names one run, on all three devices. */
export interface Address {
  readonly group: string
  readonly run: string
}

export interface Listener {
  accept(from: string, frame: Envelope): void
  reconnected(device: string): void
}

type Server = (from: string, address: Address, frame: Envelope) => void

/** The fields of a `stop` frame. The words of a local failure, which may hold a path, stay here. */
export function stopFields(error: unknown): object {
  if (error instanceof QuorateError && SHARED_CODES.includes(error.code)) {
    return { code: error.code, reason: error.message.slice(0, MAX_REASON_LENGTH), devices: error.devices.slice(0, 3) }
  }
  const hasLeft = error instanceof QuorateError && (error.code === 'ABORTED' || error.code === 'CLOSED')
  return { code: 'UNREACHABLE', reason: hasLeft ? 'It has left the run.' : 'It has failed.', devices: [] }
}

/** What a `stop` frame says. Whom it blames is only its sender's word, so the sender is named too. */
export function stopError(
  from: string,
  { code, reason, devices }: Envelope['head'],
  parties: readonly string[],
): QuorateError {
  const blamed = parties.filter((party) => party !== from && Array.isArray(devices) && devices.includes(party))
  const message = `Another party stopped: ${quote(textField(reason, MAX_REASON_LENGTH))}`
  return new QuorateError(SHARED_CODES.find((shared) => shared === code) ?? 'UNREACHABLE', message, {
    devices: [from, ...blamed],
  })
}

const boards = new WeakMap<Link, Switchboard>()

/** Routes one device's frames to its runs. A frame for a run that it has not started is dropped, never kept. */
export class Switchboard {
  /** By group, what answers requests to start a run. */
  readonly servers = new Map<string, Server>()
  readonly #link: Link
  readonly #runs = new Map<string, Listener>()

  static of({ link }: Session): Switchboard {
    const board = boards.get(link) ?? new Switchboard(link)
    boards.set(link, board)
    return board
  }

  private constructor(link: Link) {
    this.#link = link
    link.handle(TOPIC, (from, bytes) => {
      const frame = unpack(bytes)
      const address = { group: textField(frame.head.group, 32), run: textField(frame.head.run, MAX_RUN_LENGTH) }
      const run = this.#runs.get(`${address.group}/${address.run}`)
      if (run !== undefined) run.accept(from, frame)
      else if (frame.head.type === 'request') this.servers.get(address.group)?.(from, address, frame)
    })
    link.onConnect((device) => this.#runs.forEach((run) => run.reconnected(device)))
  }

  /** Returns a function that takes the run off again. */
  add({ group, run }: Address, listener: Listener): () => void {
    const key = `${group}/${run}`
    if (this.#runs.has(key))
      throw new QuorateError('INVALID_INPUT', 'A computation with that id is under way on this device.')
    this.#runs.set(key, listener)
    return () => this.#runs.delete(key)
  }

  transmit(to: string, address: Address, me: string, type: FrameType, fields?: object, body?: Uint8Array): void {
    this.#link.send(to, TOPIC, pack({ version: FRAME_VERSION, ...address, type, me, ...fields }, body))
  }
}
