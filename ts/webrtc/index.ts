import { webRTC } from '@libp2p/webrtc'
import { asArray, asOptions } from '../input.js'
import type { DirectTransport } from '../network/shortcuts.js'

export type { DirectTransport }

export interface WebRtcOptions {
  /** STUN or TURN servers. With none, which is the default, only devices on one network connect directly. */
  readonly iceServers?: readonly RTCIceServer[]
}

/** For `Device.open`'s `direct`: devices that met on a relay then talk over WebRTC, where they can. */
export function webRtc(options?: WebRtcOptions): DirectTransport {
  const { iceServers = [] } = asOptions(options, "webRtc's options", ['iceServers'])
  // Left out, the list would be libp2p's, which names public servers.
  const rtcConfiguration = { iceServers: [...asArray(iceServers, 'iceServers')] }
  return { name: 'webrtc', transport: webRTC({ rtcConfiguration }) }
}
