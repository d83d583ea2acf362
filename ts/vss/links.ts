import type { Connection, Libp2p, Stream } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'

import { yieldIfDue } from '../engine/yield.js'
import { QuorateError } from '../error.js'
import { abortable } from '../input.js'
import { Channel } from '../network/channel.js'

const FIRST_RETRY_MS = 50
const LONGEST_RETRY_MS = 1000
/** Nodes limit how many handshakes they take on at once. */
const DIALS_AT_ONCE = 8
/** A dial that takes longer goes on, but no longer holds up those behind it. */
const TURN_MS = 500
/** The engine's limit, and a byte for the empty topic. */
const MAX_FRAME_BYTES = 128 * 1024 + 1
const DIAL_MS = 20_000

export interface Peer {
  readonly id: string
  readonly address: Multiaddr
}

export interface LinkHooks {
  /** Throws to have the link dropped. */
  receive(from: number, frame: Uint8Array): void
  hangUp(from: number): void
}

/** One stream between this player and each other, for one run. The lower index of the two opens it. */
export class Links {
  readonly #node: Libp2p
  readonly #protocol: string
  readonly #peers: readonly Peer[]
  readonly #index: number
  readonly #hooks: LinkHooks
  readonly #open = new Map<number, Channel>()
  /** Frames for players that are not linked yet. */
  readonly #backlog = new Map<number, Uint8Array[]>()
  readonly #linking = new AbortController()
  readonly #retries = new Set<ReturnType<typeof setTimeout>>()
  readonly #toDial: { player: number; pause: number }[] = []
  #dialling = 0
  #closed = false

  constructor(node: Libp2p, protocol: string, peers: readonly Peer[], index: number, hooks: LinkHooks) {
    this.#node = node
    this.#protocol = protocol
    this.#peers = peers
    this.#index = index
    this.#hooks = hooks
    for (let player = 1; player <= peers.length; player++) if (player !== index) this.#backlog.set(player, [])
  }

  async start(): Promise<void> {
    if (this.#node.getProtocols().includes(this.#protocol)) {
      throw new QuorateError('INVALID_INPUT', 'This node already has a channel with that id. Give each run its own.')
    }
    await this.#node.handle(this.#protocol, (stream, connection) => this.#accept(stream, connection), {
      maxInboundStreams: 1,
      runOnLimitedConnection: true,
    })
    for (let player = this.#index + 1; player <= this.#peers.length; player++) this.#queue(player, FIRST_RETRY_MS)
  }

  send(player: number, frame: Uint8Array): void {
    this.#backlog.get(player)?.push(frame)
    this.#open.get(player)?.send('', frame)
  }

  /** Gives up on the players that are not linked by now. */
  stopLinking(): void {
    this.#linking.abort()
    for (const timer of this.#retries) clearTimeout(timer)
    this.#backlog.clear()
  }

  async close(): Promise<void> {
    this.#closed = true
    this.stopLinking()
    await Promise.all([this.#node.unhandle(this.#protocol), ...Array.from(this.#open.values(), (link) => link.close())])
  }

  #accept(stream: Stream, { remotePeer }: Connection): void {
    const remote = remotePeer.toString()
    this.#adopt(this.#peers.findIndex(({ id }) => id === remote) + 1, stream)
  }

  #queue(player: number, pause: number): void {
    this.#toDial.push({ player, pause })
    if (this.#dialling < DIALS_AT_ONCE) void this.#dialQueued()
  }

  async #dialQueued(): Promise<void> {
    this.#dialling++
    for (let next; !this.#linking.signal.aborted && (next = this.#toDial.shift());) {
      await abortable(this.#dial(next.player, next.pause), AbortSignal.timeout(TURN_MS)).catch(() => undefined)
    }
    this.#dialling--
  }

  async #dial(player: number, pause: number): Promise<void> {
    try {
      const signal = AbortSignal.any([this.#linking.signal, AbortSignal.timeout(DIAL_MS)])
      const connection = await this.#node.dial(this.#peers[player - 1].address, { signal })
      this.#adopt(player, await connection.newStream(this.#protocol, { signal, runOnLimitedConnection: true }))
    } catch {
      // The player may not have started yet. The round's own deadline reports it if it never does.
      if (!this.#linking.signal.aborted) this.#retry(player, pause)
    }
  }

  #retry(player: number, pause: number): void {
    const timer = setTimeout(() => {
      this.#retries.delete(timer)
      this.#queue(player, Math.min(2 * pause, LONGEST_RETRY_MS))
    }, pause)
    this.#retries.add(timer)
  }

  #adopt(player: number, stream: Stream): void {
    const [link, backlog] = [new Channel(stream, MAX_FRAME_BYTES), this.#backlog.get(player)]
    if (!backlog) return link.abort()
    link.admit()
    this.#backlog.delete(player)
    this.#open.set(player, link)
    for (const frame of backlog) link.send('', frame)
    void this.#read(player, link)
  }

  async #read(player: number, link: Channel): Promise<void> {
    try {
      for (let frame; (frame = await link.read()) && !this.#closed; await yieldIfDue()) {
        this.#hooks.receive(player, frame.bytes)
      }
      this.#open.delete(player)
      await link.close()
    } catch (cause) {
      this.#open.delete(player)
      link.abort(cause)
    }
    if (!this.#closed) this.#hooks.hangUp(player)
  }
}
