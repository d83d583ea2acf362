import { webSockets } from '@libp2p/websockets'

export const defaultListen: readonly string[] = []
export const defaultHosts: readonly string[] | 'members' = []
export const noiseOptions = {}

export function platformTransports(): ReturnType<typeof webSockets>[] {
  return [webSockets()]
}

/** Workers have none. */
export function hasWebRtc(): boolean {
  return 'RTCPeerConnection' in globalThis
}

export function onOnline(listener: () => void): () => void {
  addEventListener('online', listener)
  return () => removeEventListener('online', listener)
}

export function nativeBlake3(): undefined {
  return undefined
}

/** A page has no say in when its garbage is collected. */
export const collectAfter: (bytes: number) => void = () => undefined
