import type { Libp2p } from '@libp2p/interface'
import { workerLimit } from '../engine/jobs.js'
import type { EngineOptions } from '../engine/load.js'
import { QuorateError } from '../error.js'
import {
  type AbortOptions,
  asArray,
  asFunction,
  asInteger,
  asOptions,
  asText,
  invalid,
  throwIfAborted,
} from '../input.js'
import { checkListenOptions, type NodeOptions } from '../network/node.js'
import { checkRelays } from '../network/relays.js'
import type { Approve } from '../policy/request.js'
import type { Wake } from '../quorum/waker.js'
import type { DeviceStorage } from '../storage/storage.js'
import { checkName } from '../text.js'
import { MAX_TIMEOUT_MS } from './call-options.js'

export const DEFAULT_TIMEOUT_MS = 10_000

export interface DeviceOptions extends AbortOptions, EngineOptions, NodeOptions {
  /** Where the device's identity and shares are kept. */
  readonly storage: DeviceStorage
  /** What other devices show for this one. It is remembered. */
  readonly name?: string
  /** Decides on other devices' requests. Without it, this device refuses them. */
  readonly approve?: Approve
  /** Puts members' encrypt requests to `approve` too. They reveal nothing, so by default they are answered. */
  readonly approveEncrypt?: boolean
  /** Called when a call needs a holder that is away or silent, so that the app can send it a push message. */
  readonly wake?: Wake
  /** A started node to serve on, in place of one of the device's own. Closing the device leaves it running. */
  readonly libp2p?: Libp2p
  /** Milliseconds that a call waits for a silent holder. The default is 10,000. */
  readonly timeout?: number
  /** The most workers that a batch may use: by default one a core. 0 keeps all work on this thread. */
  readonly workers?: number
}

const NODE_KEYS = ['listen', 'announce', 'relays', 'hosts', 'direct'] as const
const KEYS = [
  'storage',
  'name',
  'approve',
  'approveEncrypt',
  'wake',
  'libp2p',
  'timeout',
  'workers',
  'engine',
  'signal',
  ...NODE_KEYS,
] as const

export function checkDeviceOptions(value: DeviceOptions): DeviceOptions {
  const options = { ...asOptions(value, 'The options', KEYS) }
  const { storage, name, approve, approveEncrypt, libp2p, timeout, workers, signal } = options
  throwIfAborted(signal)
  if (typeof storage?.open !== 'function') {
    const choices =
      "indexedDbStorage() in a browser, fileStorage(directory) from 'quorate/node', or memoryStorage() for keys that may be lost"
    throw new QuorateError('INVALID_INPUT', `Device.open needs \`storage\`: ${choices}.`)
  }
  if (name !== undefined) checkName(name)
  if (approve !== undefined) asFunction(approve, 'approve')
  if (options.wake !== undefined) asFunction(options.wake, 'wake')
  if (approveEncrypt !== undefined && typeof approveEncrypt !== 'boolean')
    throw invalid('approveEncrypt', 'a boolean', approveEncrypt)
  if (timeout !== undefined) asInteger(timeout, 'timeout', 1, MAX_TIMEOUT_MS)
  workerLimit(workers)
  if (libp2p !== undefined && libp2p?.status !== 'started') throw invalid('libp2p', 'a started libp2p node', libp2p)
  const misplaced = libp2p && NODE_KEYS.find((key) => options[key] !== undefined)
  if (misplaced) throw new QuorateError('INVALID_INPUT', `With \`libp2p\`, set \`${misplaced}\` on that node.`)
  checkNodeOptions(options)
  return { ...options, storage }
}

function checkNodeOptions(options: NodeOptions): void {
  const { relays = [], hosts = [], direct } = options
  checkListenOptions(options)
  checkRelays(relays)
  for (const host of hosts === 'members' ? [] : asArray(hosts, "hosts, unless it is 'members',")) {
    if (/^([\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*)$/i.test(asText(host, 'Each of hosts'))) continue
    throw new QuorateError('INVALID_INPUT', 'Each of hosts must be a bare name or IP address, with no scheme or port.')
  }
  if (direct !== undefined && direct?.name !== 'webrtc')
    throw invalid('direct', "webRtc() from 'quorate/webrtc'", direct)
}
