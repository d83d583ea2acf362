// Node only. With libp2p's own listener, one malformed frame ends the process, a socket that says nothing stays for
// ever, a message may have 100 MiB, and an aborted connection is never closed.
import { once } from 'node:events'
import { createServer as createHttpServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import { createServer as createHttpsServer, type ServerOptions } from 'node:https'
import type { AddressInfo, Socket } from 'node:net'

import {
  type ComponentLogger,
  type Listener,
  type ListenerEvents,
  type Logger,
  setMaxListeners,
  TypedEventEmitter,
  type Upgrader,
} from '@libp2p/interface'
import {
  AbstractMultiaddrConnection,
  getNetConfig,
  getThinWaistAddresses,
  ipPortToMultiaddr,
  type SendResult,
} from '@libp2p/utils'
import type { Multiaddr } from '@multiformats/multiaddr'
import { type WebSocket, WebSocketServer } from 'ws'

import { MAX_STRANGERS, mostCrowded } from './lobby.js'

export const SECURE_ADDRESS = /\/(tls|wss)(\/|$)/
/** For TLS and the HTTP request together. */
const UPGRADE_MS = 10_000
/** libp2p sends each Noise message, of at most 64 KiB, on its own. */
const MAX_MESSAGE_BYTES = 256 * 1024
const SEND_AHEAD_BYTES = 1024 * 1024

class WebSocketConnection extends AbstractMultiaddrConnection {
  readonly #socket: WebSocket

  constructor(socket: WebSocket, remoteAddr: Multiaddr, log: Logger) {
    super({ remoteAddr, log, direction: 'inbound', maxMessageSize: MAX_MESSAGE_BYTES })
    this.#socket = socket
    socket.on('message', (data: Buffer) => this.onData(data))
    socket.on('ping', (data) => void (socket.bufferedAmount === 0 && socket.pong(data)))
    socket.on('error', (error) => this.abort(error))
    socket.on('close', () => this.onTransportClosed())
  }

  sendData(data: Parameters<AbstractMultiaddrConnection['sendData']>[0]): SendResult {
    const canSendMore = this.#socket.bufferedAmount < SEND_AHEAD_BYTES
    this.#socket.send(data.subarray(), canSendMore ? undefined : () => this.safeDispatchEvent('drain'))
    return { sentBytes: data.byteLength, canSendMore }
  }

  sendReset(): void {
    this.#socket.terminate()
  }

  async sendClose(): Promise<void> {
    this.#socket.close()
  }

  sendPause(): void {
    this.#socket.pause()
  }

  sendResume(): void {
    this.#socket.resume()
  }
}

/** The same for a TCP socket and the TLS socket over it. */
const endsOf = (socket: Socket): string => `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`

const refuseRequest = (_: IncomingMessage, response: ServerResponse): void =>
  void response.writeHead(400, { Connection: 'close' }).end('This address takes only WebSocket connections.')

export class WebSocketListener extends TypedEventEmitter<ListenerEvents> implements Listener {
  readonly #upgrader: Upgrader
  readonly #log: Logger
  readonly #tls: ServerOptions | undefined
  readonly #closing = new AbortController()
  readonly #webSockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES, autoPong: false })
  /** Sockets that are not WebSockets yet, oldest first. */
  readonly #opening = new Map<string, { host: string; socket: Socket; timer: NodeJS.Timeout }>()
  #server: Server | undefined
  #addresses: () => Multiaddr[] = () => []

  constructor(upgrader: Upgrader, logger: ComponentLogger, tls: ServerOptions | undefined) {
    super()
    this.#upgrader = upgrader
    this.#log = logger.forComponent('quorate:websocket')
    this.#tls = tls
    setMaxListeners(Infinity, this.#closing.signal)
  }

  async listen(address: Multiaddr): Promise<void> {
    const isSecure = SECURE_ADDRESS.test(address.toString())
    const server = isSecure ? createHttpsServer(this.#tls ?? {}, refuseRequest) : createHttpServer(refuseRequest)
    server.on('connection', (socket: Socket) => this.#open(socket))
    server.on('upgrade', (request: IncomingMessage, socket: Socket, head: Buffer) => {
      this.#webSockets.handleUpgrade(request, socket, head, (webSocket) => this.#accept(webSocket, socket))
    })
    // Such as running out of descriptors, which passes.
    server.on('error', (error) => this.#log.error('could not accept a connection: %e', error))
    const config = getNetConfig(address)
    await once(server.listen({ ...config, ipv6Only: config.type === 'ip6' }), 'listening')
    const { port } = server.address() as AddressInfo
    this.#server = server
    this.#addresses = () =>
      getThinWaistAddresses(address, port).map((each) => each.encapsulate(isSecure ? '/tls/ws' : '/ws'))
    this.safeDispatchEvent('listening')
  }

  getAddrs(): Multiaddr[] {
    return this.#server?.listening === true ? this.#addresses() : []
  }

  updateAnnounceAddrs(): void {}

  async close(): Promise<void> {
    const closed = this.#server?.listening === true ? once(this.#server.close(), 'close') : undefined
    this.#closing.abort()
    for (const ends of this.#opening.keys()) this.#leaveOpening(ends)?.destroy()
    for (const webSocket of this.#webSockets.clients) webSocket.terminate()
    await closed
    this.safeDispatchEvent('close')
  }

  #open(socket: Socket): void {
    const [ends, host] = [endsOf(socket), socket.remoteAddress]
    if (host === undefined) return void socket.destroy()
    const opening = [...this.#opening].map(([ends, { host }]) => ({ ends, host }))
    if (opening.length >= MAX_STRANGERS) this.#leaveOpening(mostCrowded(opening)[0].ends)?.destroy()
    const timer = setTimeout(() => socket.destroy(), UPGRADE_MS)
    this.#opening.set(ends, { host, socket, timer })
    socket.once('close', () => void (this.#opening.get(ends)?.socket === socket && this.#leaveOpening(ends)))
  }

  #leaveOpening(ends: string): Socket | undefined {
    const { socket, timer } = this.#opening.get(ends) ?? {}
    clearTimeout(timer)
    this.#opening.delete(ends)
    return socket
  }

  #accept(webSocket: WebSocket, socket: Socket): void {
    const { remoteAddress, remotePort } = socket
    if (remoteAddress === undefined || remotePort === undefined) return webSocket.terminate()
    this.#leaveOpening(endsOf(socket))
    // An IPv6 address of a link ends in its zone, which is no part of a multiaddr.
    const address = ipPortToMultiaddr(remoteAddress.split('%')[0], remotePort).encapsulate('/ws')
    const connection = new WebSocketConnection(webSocket, address, this.#log)
    this.#upgrader
      .upgradeInbound(connection, { signal: this.#closing.signal })
      .catch((error: Error) => connection.abort(error))
  }
}
