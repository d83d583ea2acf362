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
  readonly #relays: readonly string[]
  readonly #hosts: readonly string[] | 'members'
  readonly #joining = new Set<readonly string[]>()

  /** With 'members', any host will do, since nothing but its members' addresses makes a device dial. */
  constructor(book: PeerBook, relays: readonly string[], hosts: readonly string[] | 'members') {
    this.#book = book
    this.#relays = relays
    this.#hosts = hosts === 'members' ? hosts : hosts.map((host) => host.toLowerCase())
  }

  allows(address: Multiaddr): boolean {
    if (address.getComponents().some(({ name }) => name === 'unix')) return false
    if (this.#hosts === 'members') return true
    const named = [...this.#hosts, ...[...this.#relays, ...this.#invitedAt()].flatMap(hostsOf)]
    return hostsOf(address).every((host) => named.includes(host))
  }

  /** A relay may have several names. One that the app or an invitation has named is dialled by that name. */
  byOwnNames(addresses: readonly string[]): string[] {
    const invitedAt = this.#invitedAt().map((address) => address.split('/p2p-circuit')[0])
    return addresses.flatMap((address) => {
      const [, relay, onward] = /(\/p2p\/\w+)(\/p2p-circuit\/.*)/.exec(address) ?? []
      if (relay === undefined) return address
      const names = [this.#relays, invitedAt].map((list) => list.filter((each) => each.endsWith(relay)))
      return names.find((list) => list.length > 0)?.map((each) => each + onward) ?? address
    })
  }

  async whileJoining(addresses: readonly string[], join: () => Promise<void>): Promise<void> {
    this.#joining.add(addresses)
    await join().finally(() => this.#joining.delete(addresses))
  }

  #invitedAt(): string[] {
    return [...this.#joining, ...[...this.#book.paired.values()].map(({ invitedAt = [] }) => invitedAt)].flat()
  }
}
