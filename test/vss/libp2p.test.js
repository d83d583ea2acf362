import { execFile } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { promisify } from 'node:util'

import { generateKeyPair } from '@libp2p/crypto/keys'
import { noise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { generateKey, libp2pChannel } from 'quorate/vss'
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest'

import { startNodes } from '../../examples/beacon/nodes.js'
import { deviceIdFromKey } from '../../ts/engine/device-id.js'
import { failure } from '../helpers/failure.js'
import { ceremonyKzg, cheating, expectWorkingKey, range, withBadShare } from './support.js'

let kzg, committee
beforeAll(async () => ([kzg, committee] = [await ceremonyKzg(17), await startNodes(5)]))
afterAll(() => committee.stop())

const newRun = (options) => ({ players: committee.players, threshold: 3, id: randomUUID(), ...options })
const link = (members, run) => Promise.all(members.map((member) => libp2pChannel({ ...member, ...run })))
const generateAll = (channels) => channels.map((channel) => generateKey(kzg, channel))
const peerId = (index) => committee.members[index - 1].node.peerId.toString()

it('makes a key among 32 nodes on loopback', { timeout: 240_000 }, async () => {
  const { members, players, stop } = await startNodes(32)
  onTestFinished(stop)
  const keys = await Promise.all(
    generateAll(await link(members, { players, threshold: 17, id: 'large', timeout: 200_000 })),
  )
  expect(keys[0]).toMatchObject({ size: 32, disqualified: [], unconfirmed: [] })
  await expectWorkingKey(keys)
})

it('settles a complaint, waits for a late player, and leaves no handler behind', async () => {
  const run = newRun()
  const channels = await link(committee.members.slice(0, 4), run)
  cheating(channels[1], (outgoing, round) => (round === 1 ? withBadShare(outgoing, 5) : outgoing))
  const early = generateAll(channels)
  await new Promise((resolve) => setTimeout(resolve, 200))
  const keys = await Promise.all([...early, ...generateAll(await link(committee.members.slice(4), run))])
  expect(keys[0].complaints).toEqual([{ dealer: 2, accusers: [5] }])
  await expectWorkingKey(keys)
  expect(committee.members.flatMap(({ node }) => node.getProtocols())).toEqual([])
})

it('goes on without a player that is absent', async () => {
  const keys = await Promise.all(generateAll(await link(committee.members.slice(1), newRun({ timeout: 2500 }))))
  expect(keys[0]).toMatchObject({ disqualified: [{ index: 1, reason: 'no-dealing' }], unconfirmed: [1] })
  await expectWorkingKey(keys)
})

it('stops, naming them, when too many are absent', async () => {
  const [channel] = await link(committee.members.slice(0, 1), newRun({ timeout: 50 }))
  const players = [2, 3, 4, 5]
  await expect(generateKey(kzg, channel)).rejects.toMatchObject({
    code: 'NO_QUORUM',
    players,
    devices: players.map(peerId),
  })
})

it('stops, naming it, when a dealer sends two different commitments', async () => {
  // Player 1 dials everyone. It runs twice, and each copy can reach only half of the others.
  const [{ node, privateKey }, ...honest] = committee.members
  const options = { transports: [tcp()], connectionEncrypters: [noise()], streamMuxers: [yamux()] }
  const twins = await Promise.all([1, 2].map(() => createLibp2p({ privateKey, ...options })))
  onTestFinished(() => Promise.all(twins.map((twin) => twin.stop())))
  await Promise.all(honest.map((member) => member.node.hangUp(node.peerId)))
  const run = newRun()
  const faces = twins.map((twin, half) => {
    const players = run.players.map((address, at) => (at % 2 === half ? address : peerId(at + 1)))
    return libp2pChannel({ ...run, node: twin, privateKey, players, timeout: 2500 })
  })

  const channels = [...(await link(honest, run)), ...(await Promise.all(faces))]
  for (const { reason } of (await Promise.allSettled(generateAll(channels))).slice(0, 4)) {
    expect(reason).toEqual(failure('INVALID_MESSAGE', /signed two different broadcasts/))
    expect(reason).toMatchObject({ players: [1], devices: [peerId(1)] })
  }
})

it('dials past players that stall, and drops one that starts too long a frame', async () => {
  const servers = range(8).map(() => createServer((socket) => socket.resume().on('error', () => {})))
  onTestFinished(() => servers.forEach((server) => server.close()))
  const stalled = servers.map(async (server) => {
    await once(server.listen(0, '127.0.0.1'), 'listening')
    const { publicKey } = await generateKeyPair('Ed25519')
    return `/ip4/127.0.0.1/tcp/${server.address().port}/p2p/${deviceIdFromKey(publicKey.raw)}`
  })
  const [first, last] = committee.members
  const players = [committee.players[0], ...(await Promise.all(stalled)), committee.players[1]]
  const [channel] = await link([first], newRun({ players }))
  onTestFinished(() => channel.close())

  const [protocol] = first.node.getProtocols()
  onTestFinished(() => last.node.unhandle(protocol))
  const stream = await new Promise((resolve) => last.node.handle(protocol, resolve))
  // The stalled dials are still under way.
  expect(first.node.getDialQueue().length).toBeGreaterThanOrEqual(8)
  const closed = once(stream, 'close')
  // The length of a frame of 1 MiB.
  stream.send(Uint8Array.of(0x80, 0x80, 0x40))
  await closed
})

it('can be aborted while it waits', async () => {
  const [channel] = await link(committee.members.slice(0, 1), newRun())
  await expect(generateKey(kzg, channel, { signal: AbortSignal.timeout(100) })).rejects.toEqual(failure('ABORTED'))
  await expect(generateKey(kzg, channel)).rejects.toEqual(failure('CLOSED'))
})

it('refuses settings that cannot work', async () => {
  const [{ members, players }, run] = [committee, newRun()]
  const open = await libp2pChannel({ ...members[0], ...run })
  onTestFinished(() => open.close())
  const changes = [
    [{}, /already has a channel/],
    [{ privateKey: members[1].privateKey }, /own key/],
    [{ node: undefined }, /libp2p node/],
    [{ players: players.slice(1) }, /not among/],
    [{ players: [...players, players[2]] }, /twice/],
    [{ players: players.with(1, '/ip4/127.0.0.1/tcp/1') }, /players\[1] must end/],
    [{ players: players.with(1, null) }, /players\[1]/],
    [{ threshold: 6 }, /threshold/],
  ]
  for (const [change, message] of changes) {
    await expect(libp2pChannel({ ...members[0], ...run, ...change })).rejects.toEqual(failure('INVALID_INPUT', message))
  }
})

it('runs the beacon example', async () => {
  const main = join(import.meta.dirname, '../../examples/beacon/main.js')
  const { stdout } = await promisify(execFile)(process.execPath, [main, '--players', '4'])
  expect(stdout).toContain('3-of-4')
  expect(new Set(stdout.match(/[0-9a-f]{64}(?=, verified)/g)).size).toBe(3)
})
