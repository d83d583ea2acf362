export const defaultListen: readonly string[] = []
export const defaultHosts: readonly string[] | 'members' = []
export const noiseOptions = {}

export function platformTransports(): never[] {
  return []
}

/** Workers have none. */
export function hasWebRtc(): boolean {
  return 'RTCPeerConnection' in globalThis
}

export function onOnline(listener: () => void): () => void {
  addEventListener('online', listener)
  return () => removeEventListener('online', listener)
}
