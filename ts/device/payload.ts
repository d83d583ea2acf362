// The symmetric half of DiSE, on messages that stay in JavaScript's memory.
import type { Digest } from '../engine/generated/device/index.js'
import type { Core } from '../quorum/core.js'
import type { Pace } from './session.js'

const SLICE_BYTES = 4 * 1024 * 1024
const WASM_SLICE_BYTES = 256 * 1024
/** The platform's AES is twenty times as fast as the wasm's, but each call costs as much as this many bytes. */
const NATIVE_FROM_BYTES = 8192
const AES_BLOCK_BYTES = 16

export const PAYLOAD_KEY_BYTES = 32

/** What each message costs beyond its bytes, in the same unit, so that progress moves evenly. */
export const ITEM_COST = 16_384

export async function digestOf(
  core: Core,
  associatedData: Uint8Array,
  message: Uint8Array,
  pace: Pace,
): Promise<Digest> {
  const digest = new core.exports.Digest(associatedData.length, message.length)
  try {
    for (const bytes of [associatedData, message]) {
      for (let start = 0; start < bytes.length; start += WASM_SLICE_BYTES) {
        const slice = bytes.subarray(start, start + WASM_SLICE_BYTES)
        digest.update(slice)
        await pace.advance(bytes === message ? slice.length : 0)
      }
    }
    return digest
  } catch (error) {
    digest.free()
    throw error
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

/** AES-256-CTR of `input`, into `output` if that is given. Wipes the key. */
export async function applyKeystream(
  core: Core,
  key: Uint8Array,
  input: Uint8Array,
  pace: Pace,
  output?: Uint8Array,
): Promise<Uint8Array> {
  try {
    const native = input.length >= NATIVE_FROM_BYTES ? await nativeCipher(key) : undefined
    // Fresh memory costs as much as the cipher, so a stream's part is left where the cipher put it.
    if (native !== undefined && output === undefined && input.length <= SLICE_BYTES) return await native(input, 0)

    const [result, step] = [output ?? new Uint8Array(input.length), native ? SLICE_BYTES : WASM_SLICE_BYTES]
    for (let start = 0; start < input.length; start += step) {
      const slice = input.subarray(start, start + step)
      result.set(native ? await native(slice, start) : slice, start)
      if (!native) core.exports.applyKeystream(key, start, result.subarray(start, start + step))
      await pace.advance(slice.length)
    }
    return result
  } finally {
    key.fill(0)
  }
}
