import { circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { type Libp2p, type PeerId, serviceCapabilities, type Transport } from '@libp2p/interface'
import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { QuorateError } from '../error.js'
import { asArray, asText } from '../input.js'
import { Listeners } from '../listeners.js'
import { quote } from '../text.js'
import { Redialer } from './redialer.js'

const MAX_RELAYS = 8
const DIAL_MS = 6000
/** A relay that restarts is soon back, and a call that waits for it has 10 seconds. */
const LONGEST_DELAY_MS = 4000
const RELAY_ADDRESS = /^\/(?:(?:ip[46]|dns[46]?)\/[^/]+\/tcp\/\d+(?:\/ws|\/wss|\/tls\/ws)?|memory\/[^/]+)\/p2p\/(\w+)$/

export interface RelayStatus {
  readonly address: string
  /** Whether other devices can now reach this one through it. */
  readonly connected: boolean
}

/** The part of libp2p's relay transport that holds its places on relays. Its package does not export the type. */
interface Reservations extends EventTarget {
  addRelay(relay: PeerId, type: 'configured'): Promise<unknown>
  hasReservation(relay: PeerId): boolean
  readonly relayFilter: { remove(multihash: Uint8Array): void }
}

function peerOf(address: string): PeerId {
  return peerIdFromString(RELAY_ADDRESS.exec(multiaddr(address).toString())?.[1] ?? '')
}

export function checkRelays(relays: readonly string[]): void {
  if (asArray(relays, 'relays').length > MAX_RELAYS) {
    throw new QuorateError('LIMIT_EXCEEDED', `A device has at most ${MAX_RELAYS} relay addresses.`)
  }
  for (const address of relays) {
    asText(address, 'Each address in relays')
    try {
      peerOf(address)
    } catch (cause) {
      const form = "/dns4/relay.example.org/tcp/443/tls/ws/p2p/ID, with the relay's id at the end"
      throw new QuorateError('INVALID_INPUT', `${quote(address)} is not a relay's address, such as ${form}.`, { cause })
    }
  }
}

/**
 * Keeps a place on each named relay, and on no other. libp2p's own listeners would fail the start when a relay is
 * down, never come back after it restarts, and pass on whatever addresses the relay claims to have.
 */
export class Relays {
  readonly changes = new Listeners()
  readonly #peers: ReadonlyMap<string, PeerId>
  readonly #redialer: Redialer
  #node!: Libp2p
  #reservations!: Reservations

  constructor(addresses: readonly string[]) {
    this.#peers = new Map(addresses.map((address) => [multiaddr(address).toString(), peerOf(address)]))
    this.#redialer = new Redialer(
      (address) => !this.#isConnected(address),
      (address) => this.#reserve(address),
      LONGEST_DELAY_MS,
    )
  }

  /** The transport insists on identify, with which it would find more relays and more addresses to dial. */
  readonly services = { noIdentify: () => ({ [serviceCapabilities]: ['@libp2p/identify'] }) }

  readonly transport: ReturnType<typeof circuitRelayTransport> = (components) => {
    const transport = circuitRelayTransport()(components)
    this.#reservations = (transport as Transport & { reservationStore: Reservations }).reservationStore
    return transport
  }

  start(node: Libp2p): void {
    this.#node = node
    this.#reservations.addEventListener('relay:created-reservation', () => this.changes.emit())
    this.#reservations.addEventListener('relay:removed', () => {
      this.changes.emit()
      this.hurry()
    })
    this.hurry()
  }

  stop(): void {
    this.#redialer.stop()
    this.changes.emit()
  }

  hurry(): void {
    for (const address of this.#peers.keys()) this.#redialer.hurry(address)
  }

  status(): RelayStatus[] {
    return [...this.#peers.keys()].map((address) => ({ address, connected: this.#isConnected(address) }))
  }

  /** They stay the same while a relay is down, so that members know where to look when it is back. */
  addresses(): string[] {
    return [...this.#peers.keys()].map((address) => `${address}/p2p-circuit/p2p/${this.#node.peerId.toString()}`)
  }

  #isConnected(address: string): boolean {
    return this.#reservations.hasReservation(this.#peers.get(address) as PeerId)
  }

  async #reserve(address: string): Promise<void> {
    const { remotePeer } = await this.#node.dial(multiaddr(address), { signal: AbortSignal.timeout(DIAL_MS) })
    // A relay that was asked while it shut down is marked as no relay, for good.
    this.#reservations.relayFilter.remove(remotePeer.toMultihash().bytes)
    await this.#reservations.addRelay(remotePeer, 'configured')
  }
}
