import { createTestDevice } from 'quorate/testing'
import { onTestFinished, vi } from 'vitest'

import { pack, unpack } from '../../ts/network/envelope.js'
import { Network } from '../../ts/network/network.js'
import { closing } from '../helpers/devices.js'

export const SCHEMES = ['elgamal', 'ring-lwe']

export const encryptAll = (author, rows) => Promise.all(rows.map((values) => author.encrypt(values)))
export const plainSums = (rows) => rows[0].map((_, slot) => rows.reduce((sum, row) => sum + row[slot], 0))

/** `meddle({ from, to, head, body })` may change a tally's message in place, or return false to drop it. */
export function interceptTally(meddle) {
  const { send } = Network.prototype
  const spy = vi.spyOn(Network.prototype, 'send').mockImplementation(function (to, topic, bytes) {
    if (topic !== 'tally') return send.call(this, to, topic, bytes)
    const { head, body } = unpack(bytes)
    if (meddle({ from: this.id, to, head, body }) !== false) send.call(this, to, topic, pack(head, body))
  })
  onTestFinished(() => spy.mockRestore())
  return () => spy.mockRestore()
}

/** New devices, each paired with the inviter, and the group that each will enter. */
export function newcomers(inviter, count, open = createTestDevice) {
  const pair = async () => {
    const device = await closing(open())
    return { device, id: device.id, group: (await device.join((await inviter.invite()).code)).group }
  }
  return Promise.all(Array.from({ length: count }, pair))
}
