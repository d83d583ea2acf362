import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, statSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'

import { noise } from '@libp2p/noise'
import { AbstractMultiaddrConnection } from '@libp2p/utils'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { onTestFinished } from 'vitest'

import { platformTransports } from '../../ts/platform.node.js'

export const MiB = 2 ** 20

/**
 * Runs a script of this directory for at most a minute. `next()` gives each JSON line that it prints. It gets 1 GiB of
 * memory, of which V8 sets some aside for code.
 */
export function runCapped(script, args = [], env = {}) {
  const node = [process.execPath, '--max-old-space-size=192', join(import.meta.dirname, script), ...args]
  const child = spawn('sh', ['-c', `ulimit -d ${2 ** 20} && exec "$@"`, 'sh', ...node], {
    env: { ...process.env, ...env },
    stdio: ['pipe', 'pipe', 'inherit'],
    timeout: 60_000,
    killSignal: 'SIGKILL',
  })
  const exited = once(child, 'exit')
  onTestFinished(async () => void (child.kill('SIGKILL'), await exited))
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  return {
    say: (line) => child.stdin.write(`${line}\n`),
    async next() {
      const { value, done } = await lines.next()
      if (done) throw new Error(`${script} ended with ${await exited}`)
      return JSON.parse(value)
    },
  }
}

/** A libp2p node that is no device. */
export async function plainNode(options) {
  const parts = { transports: platformTransports(), connectionEncrypters: [noise()], streamMuxers: [yamux()] }
  const node = await createLibp2p({ ...parts, ...options })
  onTestFinished(() => node.stop())
  return node
}

const quiet = Object.assign(() => {}, { error() {}, trace() {}, newScope: () => quiet, enabled: false })

/** A connection whose other end never reads. The test plays that end through `onData`. */
export class Deaf extends AbstractMultiaddrConnection {
  constructor(host = '127.0.0.1') {
    super({ log: quiet, direction: 'inbound', remoteAddr: multiaddr(`/ip4/${host}/tcp/1`) })
    this.addEventListener('close', ({ error }) => (this.reason = error?.message))
  }
  sendData = () => ({ sentBytes: 0, canSendMore: false })
  sendReset() {}
  sendPause() {}
}

/** A TCP connection to the loopback port of a multiaddr. */
export async function socketTo(address) {
  const socket = connect(Number(/^\/ip4\/127\.0\.0\.1\/tcp\/(\d+)/.exec(address)[1]), '127.0.0.1')
  onTestFinished(() => void socket.destroy())
  await once(socket, 'connect')
  return socket.on('error', () => {}).resume()
}

export function yamuxHeader({ type, flags = 0, stream = 0, length = 0 }) {
  const header = Buffer.from([0, type, 0, flags, ...new Uint8Array(8)])
  header.writeUInt32BE(stream, 4)
  header.writeUInt32BE(length, 8)
  return header
}

export function bytesIn(directory) {
  const sizeOf = (name) => statSync(join(directory, name), { throwIfNoEntry: false })?.size ?? 0
  return readdirSync(directory).reduce((sum, name) => sum + sizeOf(name), 0)
}
