import type { Stream, StreamMessageEvent } from '@libp2p/interface'
import { LengthPrefixedDecoder } from '@libp2p/utils'
import { concatBytes } from '@noble/hashes/utils.js'
import { encode as encodeVarint } from 'uint8-varint'
import { QuorateError } from '../error.js'

const MiB = 1024 * 1024
export const MAX_FRAME_BYTES = 33 * MiB
/** All that a device may send before it has proved who it is. */
const MAX_STRANGER_FRAME_BYTES = 16 * 1024
const PAUSE_ABOVE_BYTES = 8 * MiB
/** Counted for each queued frame, so that a flood of tiny ones also pauses the stream. */
const FRAME_OVERHEAD_BYTES = 256

export interface Frame {
  readonly topic: string
  readonly bytes: Uint8Array
}

function frameDecoder(limit: number): LengthPrefixedDecoder {
  return new LengthPrefixedDecoder({ maxDataLength: limit, maxBufferSize: 2 * limit })
}

/** Frames over one libp2p stream: a varint length, an 8-bit length and topic, then the bytes. */
export class Channel {
  readonly #stream: Stream
  readonly #limit: number
  readonly #queue: Uint8Array[] = []
  #queuedBytes = 0
  #decoder: LengthPrefixedDecoder
  #wake: (() => void) | undefined
  #ended = false

  constructor(stream: Stream, maxFrameBytes = MAX_FRAME_BYTES) {
    this.#stream = stream
    this.#limit = maxFrameBytes
    this.#decoder = frameDecoder(stream.direction === 'inbound' ? MAX_STRANGER_FRAME_BYTES : maxFrameBytes)
    // A paused stream still takes in what its muxer's window allows, and a peer that never reads is dropped.
    stream.maxReadBufferLength = maxFrameBytes
    stream.maxWriteBufferLength = 4 * MAX_FRAME_BYTES
    stream.addEventListener('message', (event) => {
      this.#receive(event.data)
    })
    for (const ending of ['close', 'remoteCloseWrite'] as const) {
      stream.addEventListener(ending, () => {
        this.#ended = true
        this.#wake?.()
      })
    }
  }

  /** Lifts the limit for strangers. The other side sends nothing until it is answered, so nothing is lost. */
  admit(): void {
    this.#decoder = frameDecoder(this.#limit)
  }

  send(topic: string, bytes: Uint8Array): void {
    const name = [topic.length, ...Array.from(topic, (letter) => letter.charCodeAt(0))]
    try {
      this.#stream.send(concatBytes(encodeVarint(name.length + bytes.length), Uint8Array.from(name), bytes))
    } catch (cause) {
      this.abort(cause)
    }
  }

  /** The next frame, or undefined once the stream has ended. */
  async read(): Promise<Frame | undefined> {
    while (this.#queue.length === 0 && !this.#ended) await new Promise<void>((resolve) => (this.#wake = resolve))
    const frame = this.#queue.shift()
    if (frame === undefined) return undefined
    this.#queuedBytes -= frame.length + FRAME_OVERHEAD_BYTES
    if (this.#queue.length === 0 && this.#stream.readStatus === 'paused') this.#stream.resume()
    const topicEnd = 1 + (frame[0] ?? 0)
    return { topic: String.fromCharCode(...frame.subarray(1, topicEnd)), bytes: frame.subarray(topicEnd) }
  }

  /** Ends the stream once what was sent has left, or after a second. */
  async close(): Promise<void> {
    await this.#stream.close({ signal: AbortSignal.timeout(1000) }).catch((cause: unknown) => {
      this.abort(cause)
    })
  }

  abort(cause?: unknown): void {
    this.#queue.length = 0
    this.#ended = true
    this.#wake?.()
    this.#stream.abort(new QuorateError('CLOSED', 'The stream was closed.', { cause }))
  }

  #receive(data: StreamMessageEvent['data']): void {
    try {
      for (const frame of this.#decoder.decode(data)) {
        this.#queue.push(frame.subarray())
        this.#queuedBytes += frame.byteLength + FRAME_OVERHEAD_BYTES
      }
      if (this.#queuedBytes > Math.min(PAUSE_ABOVE_BYTES, 2 * this.#limit) && this.#stream.readStatus === 'readable')
        this.#stream.pause()
      this.#wake?.()
    } catch (cause) {
      this.abort(cause)
    }
  }
}
