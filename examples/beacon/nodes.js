// A libp2p node for each player, on loopback. In a real committee, each runs on its own machine.
import { generateKeyPair } from '@libp2p/crypto/keys'
import { noise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'

async function startNode(size) {
  const privateKey = await generateKeyPair('Ed25519')
  const node = await createLibp2p({
    privateKey,
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] },
    transports: [tcp()],
    connectionEncrypters: [noise()],
    streamMuxers: [yamux()],
    // Every other player connects at once, and here all from one address.
    connectionManager: {
      maxConnections: 2 * size,
      inboundConnectionThreshold: size,
      maxIncomingPendingConnections: size,
    },
    // One thread serves all the nodes, so a ping can be late though nothing is wrong.
    connectionMonitor: { enabled: false },
  })
  return { node, privateKey }
}

/** Gives each node with its key, and the list of addresses that they all agree on. */
export async function startNodes(size) {
  const members = await Promise.all(Array.from({ length: size }, () => startNode(size)))
  return {
    members,
    players: members.map(({ node }) => node.getMultiaddrs()[0].toString()),
    stop: () => Promise.all(members.map(({ node }) => node.stop())),
  }
}
