// The control socket: one connection carries one operation, for a command that does not hold the device itself.
import { connect, type Socket } from 'node:net'

import { collectAfter } from '../node/garbage.js'
import { Failure, systemCode, untilAborted } from './failure.js'

/** What an operation has of the command that runs it. Files and the terminal stay with the command. */
export interface Io {
  readonly signal: AbortSignal
  /** The next piece of input, or undefined at its end. */
  readonly read: () => Promise<Uint8Array | undefined>
  readonly write: (bytes: Uint8Array) => Promise<void>
  /** News before the result, as JSON. */
  readonly report: (news: unknown) => void
}

export interface Request {
  readonly operation: string
  readonly args: unknown
  readonly group?: string
  readonly timeout?: number
}

export type Perform = (request: Request, io: Io) => Promise<unknown>

type Message =
  | { type: 'hello'; version: number; isDaemon: boolean }
  | { type: 'request'; request: Request }
  | { type: 'read' | 'data' | 'end' | 'write' | 'written' }
  | { type: 'news' | 'result'; value: unknown }
  | { type: 'failure'; failure: ReturnType<Failure['toJSON']> }
type Frame = Message & { body: Buffer }

const VERSION = 2
const PREFIX_BYTES = 8
/** Towards the device. The largest that a command sends is a message to sign, of 16 MiB. */
const MAX_FRAME_BYTES = 32 * 1024 * 1024
const NOTHING = new Uint8Array()

/** A frame is two u32 lengths, that much JSON, and that many bytes. */
function send(socket: Socket, message: Message, body: Uint8Array = NOTHING): void {
  const [prefix, head] = [Buffer.alloc(PREFIX_BYTES), Buffer.from(JSON.stringify(message))]
  prefix.writeUInt32BE(head.length)
  prefix.writeUInt32BE(body.length, 4)
  socket.cork()
  for (const part of [prefix, head, body]) if (part.length > 0) socket.write(part)
  socket.uncork()
  collectAfter(body.length)
}

/** Ends when the connection does, however it does. */
async function* framesOf(socket: Socket, most = Infinity): AsyncGenerator<Frame, undefined> {
  let [parts, length, needed] = [[] as Buffer[], 0, PREFIX_BYTES]
  try {
    for await (const chunk of socket as AsyncIterable<Buffer>) {
      collectAfter(chunk.length)
      parts.push(chunk)
      for (length += chunk.length; length >= needed;) {
        const bytes = parts.length === 1 ? parts[0] : Buffer.concat(parts)
        const headEnd = PREFIX_BYTES + bytes.readUInt32BE()
        const end = headEnd + bytes.readUInt32BE(4)
        if (end > most) return void socket.destroy()
        if (length < end) {
          ;[parts, needed] = [[bytes], end]
          continue
        }
        ;[parts, length, needed] = [length > end ? [bytes.subarray(end)] : [], length - end, PREFIX_BYTES]
        const message = JSON.parse(bytes.toString('utf8', PREFIX_BYTES, headEnd)) as Message
        yield { ...message, body: bytes.subarray(headEnd, end) }
      }
    }
  } catch {
    socket.destroy()
  }
}

/** The device's side. Input is sent only when asked for, so the socket is always read and a hang-up seen at once. */
export async function serveConnection(socket: Socket, isDaemon: boolean, perform: Perform): Promise<void> {
  const hungUp = new AbortController()
  const awaited: Partial<Record<'read' | 'write', (frame: Frame) => void>> = {}
  const ask = (type: 'read' | 'write', body?: Uint8Array): Promise<Frame> => {
    send(socket, { type }, body)
    return new Promise((resolve) => (awaited[type] = resolve))
  }
  const io: Io = {
    signal: hungUp.signal,
    read: () => ask('read').then(({ type, body }) => (type === 'data' ? body : undefined)),
    write: async (bytes) => void (await ask('write', bytes)),
    report: (value) => send(socket, { type: 'news', value }),
  }
  socket.on('error', () => socket.destroy())
  send(socket, { type: 'hello', version: VERSION, isDaemon })
  let performing: Promise<void> | undefined
  for await (const frame of framesOf(socket, MAX_FRAME_BYTES)) {
    if (frame.type !== 'request') awaited[frame.type === 'written' ? 'write' : 'read']?.(frame)
    else {
      // Sending fails too, if the result is too long for a string.
      performing ??= perform(frame.request, io)
        .then((value) => send(socket, { type: 'result', value }))
        .catch((error) => send(socket, { type: 'failure', failure: Failure.from(error).toJSON() }))
    }
  }
  hungUp.abort(new Failure('ABORTED', 'The command has gone.'))
}

export interface Connection {
  readonly isDaemon: boolean
  readonly perform: Perform
  readonly close: () => void
}

/** The command's side. Gives undefined if no process is listening. */
export async function connectTo(path: string): Promise<Connection | undefined> {
  const socket = connect(path)
  let fault: unknown
  socket.on('error', (error) => (fault = error))
  const frames = framesOf(socket)
  const { value: hello } = await frames.next()
  if (hello?.type !== 'hello') {
    const isAbsent = [undefined, 'ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'EAGAIN'].includes(systemCode(fault))
    if (isAbsent) return undefined
    throw fault
  }
  if (hello.version !== VERSION) {
    throw new Failure('UNSUPPORTED_VERSION', 'The daemon is of another release of Quorate. Restart it.')
  }

  const converse = async (request: Request, io: Io, fail: (error: unknown) => void): Promise<unknown> => {
    send(socket, { type: 'request', request })
    for await (const frame of frames) {
      if (frame.type === 'result') return frame.value
      if (frame.type === 'failure') throw new Failure(frame.failure.code, frame.failure.message, frame.failure.devices)
      if (frame.type === 'news') io.report(frame.value)
      if (frame.type === 'read') io.read().then((data) => send(socket, { type: data ? 'data' : 'end' }, data), fail)
      if (frame.type === 'write') io.write(frame.body).then(() => send(socket, { type: 'written' }), fail)
    }
    throw new Failure('CLOSED', 'The process that held the device stopped before this command had finished.')
  }
  const close = (): void => void socket.destroy()
  return {
    isDaemon: hello.isDaemon,
    close,
    perform(request, io) {
      const result = new Promise((resolve, reject) => void converse(request, io, reject).then(resolve, reject))
      return untilAborted(result, io.signal).finally(close)
    },
  }
}
