import { once } from 'node:events'

import { circuitRelayServer, RELAY_V2_HOP_CODEC, RELAY_V2_STOP_CODEC } from '@libp2p/circuit-relay-v2'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { memoryStorage } from 'quorate'
import { startRelay } from 'quorate/node'
import { describe, expect, it, onTestFinished, vi } from 'vitest'

import { Channel } from '../../ts/network/channel.js'
import { Lobby } from '../../ts/network/lobby.js'
import { boundedYamux } from '../../ts/network/muxer.js'
import { startEndpoint } from '../../ts/network/node.js'
import { PeerBook } from '../../ts/network/peer-book.js'
import { open, until } from '../groups/support.js'
import { closing, groupOf, sleep } from '../helpers/devices.js'
import { routerTo } from '../helpers/router.js'
import { Deaf, MiB, plainNode, yamuxHeader } from './support.js'

async function endpoint(options) {
  const book = await PeerBook.load(await memoryStorage().open())
  const { node } = await startEndpoint(await generateKeyPair('Ed25519'), options, book)
  onTestFinished(() => node.stop())
  return node
}

describe('strangers', () => {
  it.each(['', '/ws'])('are dropped after 20 seconds or 256 KiB, and members are not (tcp%s)', async (transport) => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
    onTestFinished(() => void vi.useRealTimers())
    const { members, devices } = await groupOf(2, [{ listen: [`/ip4/127.0.0.1/tcp/0${transport}`] }, { listen: [] }])
    const changed = vi.fn()
    devices[0].addEventListener('network', changed)
    const address = multiaddr(devices[0].addresses[0])

    let raw
    const createStreamMuxer = (connection) => yamux()().createStreamMuxer((raw = connection))
    const talker = await plainNode({ streamMuxers: [() => ({ protocol: '/yamux/1.0.0', createStreamMuxer })] })
    const talking = await talker.dial(address)
    raw.send(Buffer.concat([yamuxHeader({ type: 0, stream: 99, length: MiB }), new Uint8Array(300_000)]))
    await until(() => talking.status !== 'open')

    const idle = await (await plainNode()).dial(address)
    await members[1].send(devices[0], 'large', new Uint8Array(MiB))
    expect(idle.status).toBe('open')
    vi.advanceTimersByTime(20_000)
    await until(() => idle.status !== 'open')
    await members[1].sign('x')
    expect(changed).not.toHaveBeenCalled()
  })

  it('make room for newcomers, the most crowded host first', () => {
    const lobby = new Lobby(3)
    lobby.standingOf = ({ name }) => (name === 'member' ? 'known' : 'stranger')
    const enter = (host, name) => {
      const connection = new Deaf(host)
      onTestFinished(() => connection.abort(new Error('done')))
      lobby.enter(connection)
      if (name) lobby.identify(connection, { name, equals: (other) => other.name === name })
      return connection
    }
    const [member, lonely] = [enter('127.0.0.2', 'member'), enter('127.0.0.1')]
    const crowd = Array.from({ length: 5 }, () => enter('127.0.0.2'))
    const isOpen = ({ status }) => status === 'open'
    expect([member, lonely, ...crowd].map(isOpen)).toEqual([true, true, false, false, false, true, true])
    for (let count = 0; count < 4; count++) enter('127.0.0.3', 'member')
    expect(member.reason).toMatch(/too many connections/)
  })

  it("leave nothing in libp2p's peer store", async () => {
    const node = await endpoint({})
    await node.handle('/any', (stream) => stream.close())
    const stranger = await plainNode()
    await stranger.dialProtocol(node.getMultiaddrs(), '/any')
    await until(() => node.peerStore.has(stranger.peerId))
    await stranger.stop()
    await until(async () => !(await node.peerStore.has(stranger.peerId)))
  })

  it('cannot pose as a relay, and so put their address in its invitations', async () => {
    const device = await open({ listen: ['/ip4/127.0.0.1/tcp/0'] })
    const before = device.addresses
    const poser = await plainNode({ services: { relay: circuitRelayServer() } })
    const stream = await poser.dialProtocol(multiaddr(before[0]), RELAY_V2_STOP_CODEC)
    await until(() => stream.status !== 'open' || poser.services.relay.reservations.size > 0)
    expect([device.addresses, poser.services.relay.reservations.size]).toEqual([before, 0])
  })
})

describe('any peer', () => {
  const opening = (stream) => yamuxHeader({ type: 1, flags: 1, stream: 2 * stream + 1 })
  const pings = Buffer.concat(Array(1000).fill(yamuxHeader({ type: 2, flags: 1 })))

  it.each([
    [/too long/, 1, () => yamuxHeader({ type: 0, stream: 1, length: 2 ** 32 - 1 })],
    [/too many pieces/, 5000, (at) => (at ? Uint8Array.of(0) : yamuxHeader({ type: 0, stream: 1, length: MiB }))],
    [/too fast/, 1000, opening],
    [/could not be served/, 140, () => pings],
  ])('is dropped for %s', (reason, most, dataAt) => {
    const connection = new Deaf()
    boundedYamux(16)()
      .createStreamMuxer(connection)
      .addEventListener('stream', () => {})
    for (let at = 0; at < most && connection.status === 'open'; at++) connection.onData(dataAt(at))
    expect(connection.reason).toMatch(reason)
  })

  it('has at most 32 streams that have named no protocol', () => {
    const connection = new Deaf()
    const muxer = boundedYamux(256)().createStreamMuxer(connection)
    muxer.addEventListener('stream', () => {})
    connection.onData(Buffer.concat(Array.from({ length: 100 }, (_, at) => opening(at))))
    expect([muxer.streams.length, connection.status]).toEqual([32, 'open'])
    connection.abort(new Error('done'))
  })

  it.each([
    [1, 65_536],
    [16 * MiB, 9],
  ])('that never reads replies of %i bytes is dropped at %i of them', (size, count) => {
    const [stream, reply] = [new Deaf(), new Uint8Array(size)]
    const channel = new Channel(stream)
    let sent = 0
    for (; stream.status === 'open' && sent < 2 * count; sent++) channel.send('answer', reply)
    expect(sent).toBe(count)
  })

  it('has its socket closed when this end aborts a WebSocket that it dialled', async () => {
    const relay = await closing(startRelay({ storage: memoryStorage() }))
    const { address, sockets } = await routerTo(relay.addresses[0])
    const connection = await (await endpoint({ listen: [] })).dial(multiaddr(address))
    connection.abort(new Error('silent'))
    await vi.waitUntil(() => sockets[0].destroyed, { timeout: 4000 })
  })
})

it('a relay cuts a circuit whose receiver never reads, and serves the others', async () => {
  const relay = await closing(startRelay({ storage: memoryStorage(), listen: ['/ip4/127.0.0.1/tcp/0'] }))
  const behind = { listen: [], relays: relay.addresses }
  const { members } = await groupOf(2, [behind, behind])
  const [sender, receiver] = [await plainNode(), await plainNode()]
  // The relay protocol's messages: a length, and then protobuf.
  const ask = async (node, message) => {
    const stream = await node.dialProtocol(multiaddr(relay.addresses[0]), RELAY_V2_HOP_CODEC)
    stream.send(Uint8Array.of(message.length, ...message))
    await once(stream, 'message')
    return stream
  }
  await receiver.handle(RELAY_V2_STOP_CODEC, (stream) => {
    stream.send(Uint8Array.of(4, 0x08, 1, 0x20, 100))
    stream.pause()
  })
  await ask(receiver, [0x08, 0])
  const id = receiver.peerId.toMultihash().bytes
  const circuit = await ask(sender, [0x08, 1, 0x12, id.length + 2, 0x0a, id.length, ...id])

  const chunk = new Uint8Array(MiB)
  let sent = 0
  for (; circuit.status === 'open' && sent < 200; sent++) {
    circuit.send(chunk)
    while (circuit.writeBufferLength > 0 && circuit.status === 'open') await sleep(1)
  }
  expect(sent).toBeGreaterThan(100)
  expect(sent).toBeLessThan(160)
  expect(await members[0].sign('x')).toHaveLength(96)
})
