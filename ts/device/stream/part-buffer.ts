import { collectAfter } from '#platform'
import type { Session } from '../session.js'
import { PARTS_A_ROUND } from './series.js'

/** With none to spare, a part starts in a buffer of this size, so that a short stream needs no other. */
const SHORT_BYTES = 128 * 1024
const KEEP_SPARE_MS = 2000
const MOST_SPARE = PARTS_A_ROUND

/** Fresh memory costs more than the cipher, so all streams share these, until none has needed one for a while. */
const spare: Uint8Array[] = []
let forgetting: ReturnType<typeof setTimeout> | undefined

function giveBack(buffer: Uint8Array): void {
  if (buffer.length <= SHORT_BYTES || spare.length >= MOST_SPARE) return
  spare.push(buffer)
  clearTimeout(forgetting)
  forgetting = setTimeout(() => spare.splice(0), KEEP_SPARE_MS)
  forgetting.unref?.()
}

/** A stream's bytes, cut into parts. */
export class PartBuffer {
  readonly #capacity: number
  #buffer: Uint8Array = new Uint8Array()
  #length = 0
  readonly #whole: Uint8Array[] = []

  constructor({ streamPartBytes, headerBytes }: Session['limits']) {
    this.#capacity = streamPartBytes + 2 * headerBytes
  }

  /** The start of a part that is not yet whole. */
  get unfinished(): Uint8Array {
    return this.#buffer.subarray(0, this.#length)
  }

  get wholeCount(): number {
    return this.#whole.length
  }

  /** Takes from `chunk` until the unfinished part has `wanted` bytes, and returns the rest. */
  fill(chunk: Uint8Array, wanted: number): Uint8Array {
    const taken = chunk.subarray(0, Math.max(0, wanted - this.#length))
    const length = this.#length + taken.length
    if (length > this.#buffer.length) {
      const larger = spare.pop() ?? new Uint8Array(length <= SHORT_BYTES ? SHORT_BYTES : this.#capacity)
      larger.set(this.unfinished)
      this.#buffer = larger
    }
    this.#buffer.set(taken, this.#length)
    this.#length = length
    // A buffer that spans parts is still in use, and will be too old for a quick collection.
    if (chunk.buffer.byteLength < this.#capacity) collectAfter(taken.length)
    return chunk.subarray(taken.length)
  }

  /** Ends the unfinished part. What it holds beyond `size` starts the next. */
  finish(size = this.#length): void {
    const excess = this.unfinished.subarray(size)
    this.#whole.push(this.#buffer.subarray(0, size))
    ;[this.#buffer, this.#length] = [new Uint8Array(), 0]
    this.fill(excess, excess.length)
  }

  /** Hands over the whole parts, if there are any. They are overwritten once `use` has finished. */
  async drain(use: (parts: Uint8Array[]) => Promise<void>): Promise<void> {
    const parts = this.#whole.splice(0)
    if (parts.length > 0) await use(parts)
    for (const { buffer } of parts) giveBack(new Uint8Array(buffer))
  }
}
