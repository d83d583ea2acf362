// What tests call in a page. It keeps the open device as `device`, and its first group as `group`.
import * as quorate from 'quorate'
import { webRtc } from 'quorate/webrtc'

const { Device, indexedDbStorage } = quorate

/** `approve` is true, false or 'ask', which leaves each request in `prompts` for the test to decide. */
async function openDevice({ approve = true, direct, storage = [], ...options }) {
  const ask = (request) => new Promise((decide) => globalThis.prompts.push({ request, decide }))
  globalThis.device = await Device.open({
    storage: indexedDbStorage(...storage),
    approve: approve === 'ask' ? ask : () => approve,
    direct: direct ? webRtc() : undefined,
    // A busy machine must not look like an absent device.
    timeout: 40_000,
    ...options,
  })
  return globalThis.device.id
}

Object.assign(globalThis, { quorate, openDevice, prompts: [], text: (bytes) => new TextDecoder().decode(bytes) })
Object.defineProperty(globalThis, 'group', { get: () => globalThis.device.groups[0] })
