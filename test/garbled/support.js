import { createCipheriv } from 'node:crypto'

import { compute } from 'quorate/garbled'
import { onTestFinished, vi } from 'vitest'

import { pack, unpack } from '../../ts/network/envelope.js'
import { Network } from '../../ts/network/network.js'

/** The second byte of a message. */
export const KIND = {
  hello: 1,
  seed: 2,
  shares: 3,
  commitments: 4,
  openings: 5,
  tables: 6,
  decoding: 7,
  output: 8,
  request: 9,
  stored: 12,
}

export const hex = (bytes) => Buffer.from(bytes).toString('hex')
export const bytes = (text) => Buffer.from(text, 'hex')

export function aes(key, blocks) {
  return createCipheriv(`aes-${8 * key.length}-ecb`, key, null)
    .setAutoPadding(false)
    .update(blocks)
}

/** Has each of three members call `compute`, with its own of `inputs`. */
export function computeAll(members, options, inputs) {
  return members.map((member, at) => compute(member, { id: 'job', ...options, inputs: inputs[at] }))
}

/** The error of each call, which must all fail. */
export function failures(calls) {
  return Promise.all(
    calls.map((call) =>
      call.then(
        () => Promise.reject(new Error('It should have failed.')),
        (error) => error,
      ),
    ),
  )
}

/**
 * Stands between every device and the network for the running test.
 * `meddle({ from, to, head, body, kind, network })` may change `head` and `body` in place, or return false to drop the frame.
 * `inject` sends a frame of the test's own making.
 */
export function tap(meddle = () => true) {
  const { send } = Network.prototype
  const inject = (network, to, head, body) => send.call(network, to, 'garbled', pack(head, body))
  const spy = vi.spyOn(Network.prototype, 'send').mockImplementation(function (to, topic, frame) {
    if (topic !== 'garbled') return send.call(this, to, topic, frame)
    const { head, body } = unpack(frame)
    if (meddle({ from: this.id, to, head, body, kind: body[1], network: this }) !== false) inject(this, to, head, body)
  })
  onTestFinished(() => spy.mockRestore())
  return { inject, stop: () => spy.mockRestore() }
}
