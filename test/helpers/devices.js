import { createTestDevice, createTestGroup } from 'quorate/testing'
import { onTestFinished, vi } from 'vitest'

import { pack, unpack } from '../../ts/network/envelope.js'
import { Network } from '../../ts/network/network.js'

export const text = (bytes) => new TextDecoder().decode(bytes)
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds))

/** Closes a device, or anything else with a `close`, when the running test ends. */
export async function closing(opening) {
  const opened = await opening
  onTestFinished(() => opened.close())
  return opened
}

/** A test group that lasts for the running test. `each[i]` are the options of device i. */
export function groupOf(threshold, each) {
  return closing(createTestGroup({ threshold, size: each.length, device: (index) => each[index] }))
}

/**
 * Stands between every device and the network for the running test, as far as requests and answers go.
 * `meddle({ from, to, head, body, network })` may change `body` in place, or return false to drop the message.
 */
export function intercept(meddle) {
  const { send } = Network.prototype
  const spy = vi.spyOn(Network.prototype, 'send').mockImplementation(function (to, topic, bytes) {
    if (topic !== 'request' && topic !== 'answer') return send.call(this, to, topic, bytes)
    const { head, body } = unpack(bytes)
    const deliver = () => send.call(this, to, topic, pack(head, body))
    if (meddle({ from: this.id, to, head, body, network: this, deliver }) !== false) deliver()
  })
  onTestFinished(() => spy.mockRestore())
  return () => spy.mockRestore()
}

/** An `approve` that waits for the test, as one that asks a person does. */
export function person() {
  const prompts = []
  return {
    prompts,
    approve: (request) => new Promise((decide) => prompts.push({ request, decide })),
    prompted: (count = 1) => vi.waitUntil(() => prompts[count - 1], { timeout: 10_000, interval: 5 }),
  }
}

/** Pairs a new device with the first of a test group, and adds it with a role that has no share. */
export async function enrol({ members, devices }, role, options) {
  const device = await closing(createTestDevice({ name: role, ...options }))
  const pairing = await device.join((await devices[0].invite()).code)
  await members[0].reshare({ add: [{ id: device.id, role }] })
  return { device, group: await pairing.group }
}
