// The symmetric half of DiSE, on messages that stay in JavaScript's memory.
import { nativeBlake3 } from '#platform'
import type { Digest } from '../engine/generated/device/index.js'
import type { Core } from '../quorum/core.js'
import type { Pace } from './pace.js'

/** Chromium maps fresh pages for a buffer of a MiB or more, which doubles the time of its AES. */
const SLICE_BYTES = 512 * 1024
const WASM_AES_SLICE_BYTES = 256 * 1024
/** The platform's AES is twenty times as fast as the wasm's, but each call costs as much as this many bytes. */
const NATIVE_AES_FROM_BYTES = 8192
/** A native BLAKE3 is three times as fast as the wasm's, but takes 10 ms to load. */
const NATIVE_HASH_FROM_BYTES = 1024 * 1024
const AES_BLOCK_BYTES = 16

export const PAYLOAD_KEY_BYTES = 32

/** What each message costs beyond its bytes, in the same unit, so that progress moves evenly. */
export const ITEM_COST = 16_384

export interface Hasher {
  update(piece: Uint8Array): unknown
  digestBuffer(): Uint8Array
  free?(): void
}

export async function digestOf(
  core: Core,
  associatedData: Uint8Array,
  length: number,
  message: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  pace: Pace,
): Promise<Digest> {
  const { Blake3, Digest } = core.exports
  const hasher: Hasher = (length >= NATIVE_HASH_FROM_BYTES ? nativeBlake3() : undefined) ?? new Blake3()
  const absorb = async (bytes: Uint8Array, weight: number): Promise<void> => {
    for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
      const slice = bytes.subarray(start, start + SLICE_BYTES)
      hasher.update(slice)
      await pace.advance(weight * slice.length)
    }
  }
  try {
    hasher.update(Digest.prefix(associatedData.length, length))
    await absorb(associatedData, 0)
    for await (const piece of message) await absorb(piece, 1)
    const hash = hasher.digestBuffer()
    const digest = new Digest(hash, length)
    hash.fill(0)
    return digest
  } finally {
    hasher.free?.()
  }
}

type Cipher = (slice: Uint8Array, offset: number) => Uint8Array | Promise<Uint8Array>

/** The platform's AES-256-CTR, for slices in order. A page that is not served over HTTPS has none. */
async function nativeCipher(rawKey: Uint8Array): Promise<Cipher | undefined> {
  // Node's WebCrypto copies its input, which halves its speed.
  const node = globalThis.process
    ?.getBuiltinModule?.('node:crypto')
    ?.createCipheriv('aes-256-ctr', rawKey, new Uint8Array(AES_BLOCK_BYTES))
  if (node !== undefined) {
    return (slice) => {
      const { buffer, byteOffset, length } = node.update(slice)
      return new Uint8Array(buffer, byteOffset, length)
    }
  }
  if (!('subtle' in crypto)) return undefined
  const key = await crypto.subtle.importKey('raw', rawKey as BufferSource, 'AES-CTR', false, ['encrypt'])
  return async (slice, offset) => {
    const counter = new Uint8Array(AES_BLOCK_BYTES)
    new DataView(counter.buffer).setUint32(AES_BLOCK_BYTES - 4, offset / AES_BLOCK_BYTES)
    return new Uint8Array(
      await crypto.subtle.encrypt({ name: 'AES-CTR', counter, length: 64 }, key, slice as BufferSource),
    )
  }
}

function wasmCipher(core: Core, key: Uint8Array): Cipher {
  return (slice, offset) => {
    const piece = new Uint8Array(slice)
    core.exports.applyKeystream(key, offset, piece)
    return piece
  }
}

/** AES-256-CTR of `input`, in fresh pieces. */
export async function* keystreamPieces(
  core: Core,
  key: Uint8Array,
  input: Uint8Array,
  pace: Pace,
): AsyncGenerator<Uint8Array> {
  const native = input.length >= NATIVE_AES_FROM_BYTES ? await nativeCipher(key) : undefined
  const [cipher, step] = native ? [native, SLICE_BYTES] : [wasmCipher(core, key), WASM_AES_SLICE_BYTES]
  for (let start = 0; start < input.length; start += step) {
    const piece = await cipher(input.subarray(start, start + step), start)
    await pace.advance(piece.length)
    yield piece
  }
}

/** Writes `pieces` one after another into `output`. */
export async function gather(pieces: AsyncIterable<Uint8Array>, output: Uint8Array): Promise<Uint8Array> {
  let offset = 0
  for await (const piece of pieces) {
    output.set(piece, offset)
    offset += piece.length
  }
  return output
}
