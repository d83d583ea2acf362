import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import type { DeviceOptions } from '../device/device-options.js'
import { Device } from '../device/device.js'
import type { Group } from '../device/group.js'
import { asInteger, asOptions } from '../input.js'
import { memoryStorage } from '../storage/memory.js'

export interface TestGroupOptions {
  readonly threshold?: number
  readonly size?: number
  /** Options for every device, or a function that gives them for each. They override the defaults. */
  readonly device?: Partial<DeviceOptions> | ((index: number) => Partial<DeviceOptions>)
}

export interface TestGroup {
  /** Each device's view of the group, in the order of `devices`. */
  readonly members: Group[]
  readonly devices: Device[]
  readonly close: () => Promise<void>
}

const MAX_SIZE = 256

/** A real device on libp2p's memory transport, with memory storage, that approves everything. Never ship it. */
export function createTestDevice(options: Partial<DeviceOptions> = {}): Promise<Device> {
  const listen = options.libp2p === undefined ? [`/memory/${bytesToHex(randomBytes(8))}`] : undefined
  return Device.open({ storage: memoryStorage(), listen, approve: () => true, ...options })
}

/** Pairs test devices, and generates a group's keys among them with the real ceremony. The default is 2 of 3. */
export async function createTestGroup(options?: TestGroupOptions): Promise<TestGroup> {
  const { threshold = 2, size = 3, device = {} } = asOptions(options, 'The options', ['threshold', 'size', 'device'])
  asInteger(threshold, 'threshold', 2, asInteger(size, 'size', 2, MAX_SIZE))
  const devices: Device[] = []
  const close = async (): Promise<void> => {
    await Promise.all(devices.map((each) => each.close()))
  }
  try {
    for (let index = 0; index < size; index++) {
      const own = typeof device === 'function' ? device(index) : device
      devices.push(await createTestDevice({ name: `device ${index}`, ...own }))
    }
    const [first, ...others] = devices
    const pairings = await Promise.all(others.map(async (other) => other.join((await first.invite()).code)))
    const created = first.createGroup({ threshold, members: others.map(({ id }) => id) })
    return { members: await Promise.all([created, ...pairings.map(({ group }) => group)]), devices, close }
  } catch (error) {
    await close()
    throw error
  }
}
