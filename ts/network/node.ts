import { platformTransports, defaultListen } from '#platform'
import type { Ed25519PrivateKey, Libp2p } from '@libp2p/interface'
import { memory } from '@libp2p/memory'
import { noise } from '@libp2p/noise'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { QuorateError } from '../error.js'
import { quote } from '../text.js'
import type { PeerBook } from './peer-book.js'

const ANY_PORT = /\/tcp\/0(?=\/|$)/

export interface NodeOptions {
  /** Multiaddrs to listen on: TCP, WebSocket or memory. In Node the default is a TCP port on loopback. */
  readonly listen?: readonly string[] | undefined
  /** Multiaddrs to give to other devices in place of those, such as a public name in front of a proxy. */
  readonly announce?: readonly string[] | undefined
}

async function start(privateKey: Ed25519PrivateKey, listen: string[], announce: string[]): Promise<Libp2p> {
  const node = await createLibp2p({
    privateKey,
    start: false,
    addresses: { listen, announce },
    transports: [...platformTransports(), webSockets(), memory()],
    connectionEncrypters: [noise()],
    streamMuxers: [yamux()],
    // Browsers refuse private addresses by default. Only those of invitations and known devices are dialled.
    connectionGater: { denyDialMultiaddr: () => false },
    // A household's devices share one address, and all dial at once when a group forms.
    connectionManager: { inboundConnectionThreshold: 128, maxIncomingPendingConnections: 128 },
  })
  await node.start()
  return node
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
export async function startNode(key: Ed25519PrivateKey, options: NodeOptions, book: PeerBook): Promise<Libp2p> {
  const [listen, announce] = [[...(options.listen ?? defaultListen)], [...(options.announce ?? [])]]
  const remembered = listen.map((address) => book.listening.get(address) ?? address)
  let node: Libp2p
  try {
    node = await start(key, remembered, announce).catch(() => start(key, listen, announce))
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
