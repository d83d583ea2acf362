import { type Multiaddr, multiaddr } from '@multiformats/multiaddr'
import type { PeerBook } from './peer-book.js'

/** The parts of a multiaddr that can say where a connection goes. A WebSocket goes to its `sni`, if it has one. */
const PLACES = ['ip4', 'ip6', 'dns', 'dns4', 'dns6', 'dnsaddr', 'sni', 'unix']

export function hostsOf(address: string | Multiaddr): string[] {
  const places = multiaddr(address)
    .getComponents()
    .filter(({ name }) => PLACES.includes(name))
  return places.map(({ value = '' }) => value.toLowerCase())
}

/** The hosts that a device may dial: those of its relays, its `hosts` option, and the invitations that it joined. */
export class Hosts {
  readonly #book: PeerBook
  readonly #named: readonly string[] | 'members'
  readonly #joining = new Set<readonly string[]>()

  /** With 'members', any host will do, since nothing but its members' addresses makes a device dial. */
  constructor(book: PeerBook, relays: readonly string[], hosts: readonly string[] | 'members') {
    this.#book = book
    this.#named = hosts === 'members' ? hosts : [...relays.flatMap(hostsOf), ...hosts.map((host) => host.toLowerCase())]
  }

  allows(address: Multiaddr): boolean {
    if (address.getComponents().some(({ name }) => name === 'unix')) return false
    if (this.#named === 'members') return true
    const lists = [this.#named, ...this.#joining, ...[...this.#book.paired.values()].map(({ hosts }) => hosts ?? [])]
    return hostsOf(address).every((host) => lists.some((list) => list.includes(host)))
  }

  async whileJoining(hosts: readonly string[], join: () => Promise<void>): Promise<void> {
    this.#joining.add(hosts)
    await join().finally(() => this.#joining.delete(hosts))
  }
}
