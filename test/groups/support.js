import { randomUUID } from 'node:crypto'

import { memoryStorage } from 'quorate'
import { createTestDevice } from 'quorate/testing'
import { vi } from 'vitest'

import { closing, groupOf } from '../helpers/devices.js'

export const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 5 })

export const reachesAll = (group) =>
  until(async () => (await group.status()).members.every(({ reachable }) => reachable))

/** Options under which a device can be closed and opened again at the same address. */
export const lasting = (name, more) => ({
  name,
  storage: memoryStorage(),
  listen: [`/memory/${randomUUID()}`],
  ...more,
})

export const open = (options) => closing(createTestDevice(options))

export async function lastingGroup(threshold, names) {
  const options = names.map((name) => (typeof name === 'string' ? lasting(name) : name))
  const group = await groupOf(threshold, options)
  await Promise.all(group.members.map(reachesAll))
  return { ...group, options }
}

/** A new device that has joined `inviter`, and a promise of its group. */
export async function joined(inviter, options) {
  const device = await open(options)
  const { group } = await device.join((await inviter.invite()).code)
  return { device, group }
}

/** Storage whose group writes a test can see and break. */
export function watchedStorage(inner = memoryStorage()) {
  const storage = {
    isFull: false,
    async open(options) {
      const store = await inner.open(options)
      const set = (name, bytes) =>
        storage.isFull && name.startsWith('groups/') ? Promise.reject(new Error('disk full')) : store.set(name, bytes)
      return (storage.store = { ...store, set })
    },
  }
  return storage
}

/** What a thief takes. */
export async function copyOf(store) {
  const copy = memoryStorage()
  const target = await copy.open()
  for (const name of await store.list()) await target.set(name, await store.get(name))
  await target.close()
  return copy
}
