import type { DeviceOptions } from '../device/device-options.js'
import type { Device } from '../device/device.js'
import { QuorateError } from '../error.js'
import { asText, type AbortOptions } from '../input.js'

/** Where a device keeps its identity and shares. One place serves one device. */
export interface DeviceStorage {
  /** Takes the lock. While it is held, another `open` fails with STORAGE. */
  open(options?: AbortOptions): Promise<Store>
  /** @internal Storage that several tabs can reach opens the device itself, so that they all get the same one. */
  share?(options: DeviceOptions): Promise<Device>
}

/** Named values. Calls take effect in the order in which they are made, whether or not each is awaited. */
export interface Store {
  /** A copy of the value. `undefined` means that none was stored: a lost or damaged one is STORAGE. */
  get(name: string): Promise<Uint8Array | undefined>
  /** Copies the bytes at once. Atomic, and durable when it resolves, with the old value erased. */
  set(name: string, bytes: Uint8Array): Promise<void>
  delete(name: string): Promise<void>
  /** The names that start with `prefix`, sorted as strings. */
  list(prefix?: string): Promise<string[]>
  /** Finishes earlier calls and releases the lock. Later calls fail with CLOSED. */
  close(): Promise<void>
}

const MAX_NAME_LENGTH = 1024

export function asName(name: unknown): string {
  const text = asText(name, 'A stored name')
  if (text.length > 0 && text.length <= MAX_NAME_LENGTH) return text
  throw new QuorateError('INVALID_INPUT', `A stored name must have 1 to ${MAX_NAME_LENGTH} characters.`)
}

export function namesStartingWith(names: Iterable<string>, prefix: unknown = ''): string[] {
  const start = asText(prefix, 'prefix')
  return [...names].filter((name) => name.startsWith(start)).sort()
}

export function closedError(): QuorateError {
  return new QuorateError('CLOSED', 'This storage has been closed. Open it again to use it.')
}

export function damagedError(reason: string, advice = ''): QuorateError {
  const remedy = 'Put back a complete copy, or pair this device again on new storage.'
  return new QuorateError('STORAGE', `The storage is damaged: ${reason}. ${remedy} ${advice}`.trimEnd())
}
