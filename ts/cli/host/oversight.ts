import { hex } from '../text.js'
import type { Scene } from './host.js'
import { keyAsJson } from './names.js'

export async function status({ host, groups }: Scene) {
  await host.whenConnected()
  const { id, name, addresses, relays, paired } = host.device
  const described = groups().map(async (group) => {
    const { notBackedUp, ...rest } = await group.status()
    return { id: group.id, ...rest, notBackedUp: notBackedUp.map(keyAsJson), grants: group.grants() }
  })
  const { isDaemon: daemon, queue } = host
  return { id, name, daemon, addresses, relays, paired, waiting: queue.size, groups: await Promise.all(described) }
}

export async function waiting({ host, signal }: Scene, { wait }: { wait?: boolean }) {
  if (wait) await host.queue.whenAny(signal)
  return { daemon: host.isDaemon, requests: host.queue.list() }
}

export async function decide({ host }: Scene, { ids, outcome }: { ids: string[]; outcome: 'approved' | 'denied' }) {
  return host.queue.decide(ids, outcome)
}

export async function audit({ host }: Scene) {
  return { device: host.device.id, text: await host.device.exportAuditLog() }
}

export async function keys({ group }: Scene) {
  return group().keys().map(keyAsJson)
}

export async function publicKey({ group }: Scene, { key }: { key?: string }) {
  return hex(group().publicKey({ key }))
}
