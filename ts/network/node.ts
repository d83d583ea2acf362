import { defaultHosts, defaultListen, hasWebRtc, noiseOptions, platformTransports } from '#platform'
import type { Ed25519PrivateKey, Libp2p } from '@libp2p/interface'
import { memory } from '@libp2p/memory'
import { noise } from '@libp2p/noise'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { createLibp2p, type Libp2pOptions } from 'libp2p'
import { QuorateError } from '../error.js'
import { asArray, asText } from '../input.js'
import { quote } from '../text.js'
import { Hosts } from './hosts.js'
import type { PeerBook } from './peer-book.js'
import { Relays } from './relays.js'
import type { DirectTransport } from './shortcuts.js'

const ANY_PORT = /\/tcp\/0(?=\/|$)/

export interface ListenOptions {
  /** Multiaddrs to listen on: TCP, WebSocket or memory. In Node the default is a port on loopback. */
  readonly listen?: readonly string[] | undefined
  /** Multiaddrs to give to other devices in place of those, such as a public name in front of a proxy. */
  readonly announce?: readonly string[] | undefined
}

export interface NodeOptions extends ListenOptions {
  /** Multiaddrs of relays through which other devices can reach this one. One that is down is tried until it is up. */
  readonly relays?: readonly string[] | undefined
  /**
   * Host names and IP addresses that members may be dialled at, besides those of `relays` and of invitations.
   * 'members' allows whatever they announce, and is the default only in Node with no `relays`.
   */
  readonly hosts?: readonly string[] | 'members' | undefined
  /** `webRtc()` from 'quorate/webrtc', to leave the relay for a direct path where there is one. */
  readonly direct?: DirectTransport | undefined
}

/** A libp2p node, and the ways in which it is reached. */
export interface Endpoint {
  readonly node: Libp2p
  readonly relays: Relays | undefined
  readonly hosts: Hosts
  readonly hasWebRtc: boolean
}

export function checkListenOptions(options: ListenOptions): void {
  for (const key of ['listen', 'announce'] as const) {
    const { [key]: addresses = [] } = options
    for (const address of asArray(addresses, key)) asText(address, `Each address in ${key}`)
  }
}

/** The address that `requested`, which asks for any port, was given. */
function boundAddress(requested: string, node: Libp2p): string | undefined {
  const [family, transport] = [requested.slice(0, '/ip4'.length), requested.split(ANY_PORT)[1]]
  for (const address of node.getMultiaddrs().map(String)) {
    const [, port, rest] = /(\/tcp\/\d+)(.*)\/p2p\/\w+$/.exec(address) ?? []
    if (port !== undefined && rest === transport && address.startsWith(family)) return requested.replace(ANY_PORT, port)
  }
  return undefined
}

/** Starts a libp2p node that contacts nobody by itself. It takes the ports that it had last time, if they are free. */
export async function startNode(
  book: PeerBook,
  { listen, announce = [] }: ListenOptions & { listen: readonly string[] },
  parts: Libp2pOptions,
): Promise<Libp2p> {
  const start = async (addresses: readonly string[]): Promise<Libp2p> => {
    const node = await createLibp2p({
      ...parts,
      start: false,
      addresses: { listen: [...addresses], announce: [...announce] },
      connectionEncrypters: [noise(noiseOptions)],
      streamMuxers: [yamux()],
      connectionManager: {
        // A household's devices share one address, and all dial at once when a group forms.
        inboundConnectionThreshold: 128,
        maxIncomingPendingConnections: 128,
        // A browser would look up /dnsaddr at public resolvers.
        resolvers: {},
        ...parts.connectionManager,
      },
    })
    await node.start()
    return node
  }
  let node: Libp2p
  try {
    node = await start(listen.map((address) => book.listening.get(address) ?? address)).catch(() => start(listen))
  } catch (cause) {
    const message = `Could not listen on ${quote(listen.join(', '))}. Check the addresses, and that their ports are free.`
    throw new QuorateError('INVALID_INPUT', message, { cause })
  }
  book.listening.clear()
  for (const address of listen.filter((address) => ANY_PORT.test(address))) {
    const bound = announce.length === 0 ? boundAddress(address, node) : undefined
    if (bound !== undefined) book.listening.set(address, bound)
  }
  return node
}

export async function startEndpoint(key: Ed25519PrivateKey, options: NodeOptions, book: PeerBook): Promise<Endpoint> {
  const { listen = defaultListen, announce, relays: addresses = [] } = options
  const relays = new Relays(addresses)
  const hosts = new Hosts(book, addresses, options.hosts ?? (addresses.length > 0 ? [] : defaultHosts))
  const direct = options.direct !== undefined && hasWebRtc() ? [options.direct.transport] : []
  const node = await startNode(
    book,
    { listen, announce },
    {
      privateKey: key,
      transports: [...platformTransports(), webSockets(), memory(), relays.transport, ...direct],
      services: relays.services,
      connectionGater: { denyDialMultiaddr: (address) => !hosts.allows(address) },
    },
  )
  return { node, relays, hosts, hasWebRtc: direct.length > 0 }
}

/** An app's own node has its own relays, transports and gater. */
export function borrowEndpoint(node: Libp2p, book: PeerBook): Endpoint {
  return { node, relays: undefined, hosts: new Hosts(book, [], 'members'), hasWebRtc: false }
}
