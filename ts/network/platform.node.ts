import { getCiphers } from 'node:crypto'

import { type NoiseInit, pureJsCrypto } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { WebSocket } from 'ws'

export const defaultListen: readonly string[] = ['/ip4/127.0.0.1/tcp/0']
export const defaultHosts: readonly string[] | 'members' = 'members'

/** Noise takes this cipher from node:crypto for all but short frames, and bun's lacks it. */
export const noiseOptions: NoiseInit = getCiphers().includes('chacha20-poly1305') ? {} : { crypto: pureJsCrypto }

function withResolvers(): object {
  const resolvers = {}
  const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }))
  return { ...resolvers, promise }
}

export function platformTransports(): ReturnType<typeof tcp>[] {
  // libp2p needs these two, which Node 20 lacks.
  if (!('withResolvers' in Promise)) Object.assign(Promise, { withResolvers })
  if (!('WebSocket' in globalThis)) Object.assign(globalThis, { WebSocket })
  return [tcp()]
}

/** @libp2p/webrtc brings its own. */
export function hasWebRtc(): boolean {
  return true
}

/** Node is not told. */
export const onOnline: (listener: () => void) => () => void = () => () => undefined
