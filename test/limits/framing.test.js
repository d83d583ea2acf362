// Damage to the two framings whose lengths we read before a library or an operation sees the bytes.
import { Duplex, Readable, Writable } from 'node:stream'

import { expect, it, vi } from 'vitest'

import { serveConnection } from '../../ts/cli/control.js'
import { boundedYamux } from '../../ts/network/muxer.js'
import { checkMutants, MUTATION_TIMEOUT, seededPicker } from '../helpers/mutations.js'
import { Deaf, yamuxHeader } from './support.js'

vi.setConfig({ testTimeout: MUTATION_TIMEOUT })

const below = seededPicker('cuts')

function cutUp(bytes) {
  const pieces = []
  for (let at = 0; at < bytes.length;) pieces.push(Buffer.from(bytes.subarray(at, (at += 1 + below(24)))))
  return pieces
}

it('reads the same from a control socket, however the bytes are cut up', async () => {
  const frame = (message, body = '') => {
    const [prefix, head] = [Buffer.alloc(8), JSON.stringify(message)]
    prefix.writeUInt32BE(head.length)
    prefix.writeUInt32BE(body.length, 4)
    return Buffer.concat([prefix, Buffer.from(head + body)])
  }
  async function served(pieces) {
    const [seen, sink] = [[], new Writable({ write: (_, __, done) => done() })]
    const socket = Duplex.from({ readable: Readable.from(pieces), writable: sink })
    await serveConnection(socket, true, async (request, io) => {
      seen.push(request)
      seen.push((await io.read())?.toString())
    })
    return seen
  }
  const request = { operation: 'sign', args: { key: 'k' } }
  const sample = Buffer.concat([frame({ type: 'request', request }), frame({ type: 'data' }, 'message')])
  expect(await served([sample])).toEqual([request, 'message'])
  await checkMutants({ seed: 'control', samples: [sample], count: 500 }, async (mutant) => {
    expect(await served(cutUp(mutant))).toEqual(await served([Buffer.from(mutant)]))
  })
})

it('finds a yamux frame that is too long, wherever it starts and however the bytes are cut up', async () => {
  const sample = Buffer.concat([
    yamuxHeader({ type: 1, flags: 1, stream: 1 }),
    yamuxHeader({ type: 0, stream: 1, length: 20 }),
    Buffer.alloc(20),
    yamuxHeader({ type: 2, flags: 1, length: 2 ** 31 }),
    yamuxHeader({ type: 0, stream: 1, length: 2 ** 22 }),
  ])
  function hasLongFrame(bytes, at = 0) {
    if (at + 12 > bytes.length) return false
    const length = bytes[at + 1] === 0 ? bytes.readUInt32BE(at + 8) : 0
    return length > 2 ** 22 || hasLongFrame(bytes, at + 12 + length)
  }
  const reasons = new Set()
  await checkMutants({ seed: 'yamux', samples: [sample], count: 500 }, (mutant) => {
    const connection = new Deaf()
    boundedYamux(16)()
      .createStreamMuxer(connection)
      .addEventListener('stream', () => {})
    for (const piece of cutUp(mutant)) if (connection.status === 'open') connection.onData(piece)
    // yamux may drop the peer first, for reasons of its own.
    if (hasLongFrame(Buffer.from(mutant))) expect(connection.status).not.toBe('open')
    else expect(connection.reason ?? '').not.toMatch(/too long/)
    reasons.add(connection.reason)
    connection.abort(new Error('The test is over.'))
  })
  expect([...reasons]).toEqual(expect.arrayContaining([undefined, 'The peer sent a frame that is too long.']))
})
