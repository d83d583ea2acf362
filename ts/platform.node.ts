import { getCiphers } from 'node:crypto'
import type { ServerOptions } from 'node:https'

import type { CreateListenerOptions } from '@libp2p/interface'
import { type NoiseInit, pureJsCrypto } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { webSockets } from '@libp2p/websockets'

import type { Hasher } from './device/payload.js'
import { WebSocketListener } from './network/websocket-listener.js'

export { collectAfter } from './node/garbage.js'

export const defaultListen: readonly string[] = ['/ip4/127.0.0.1/tcp/0']
export const defaultHosts: readonly string[] | 'members' = 'members'

/** Noise takes this cipher from node:crypto for all but short frames, and bun's lacks it. */
export const noiseOptions: NoiseInit = getCiphers().includes('chacha20-poly1305') ? {} : { crypto: pureJsCrypto }

/** `tls` is for listening on /tls/ws. */
export function platformTransports(tls?: ServerOptions): ReturnType<typeof webSockets>[] {
  return [
    tcp(),
    (components) =>
      Object.assign(webSockets()(components), {
        createListener: ({ upgrader }: CreateListenerOptions) =>
          new WebSocketListener(upgrader, components.logger, tls),
      }),
  ]
}

/** @libp2p/webrtc brings its own. */
export function hasWebRtc(): boolean {
  return true
}

/** Node is not told. */
export const onOnline: (listener: () => void) => () => void = () => () => undefined

let addon: { Blake3Hasher: new () => Hasher } | null | undefined

/** From an optional dependency, which a bundle or an unusual processor goes without. */
export function nativeBlake3(): Hasher | undefined {
  try {
    // In a way that bundlers do not follow.
    if (addon === undefined)
      addon = process.getBuiltinModule('node:module').createRequire(import.meta.url)(
        '@napi-rs/blake-hash',
      ) as typeof addon
  } catch {
    addon = null
  }
  return addon ? new addon.Blake3Hasher() : undefined
}
