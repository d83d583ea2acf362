// The symmetric half of DiSE, on messages that stay in JavaScript's memory.
import type { Digest } from '../engine/generated/device/index.js'
import type { Core } from '../quorum/core.js'
import type { Pace } from './session.js'

const SLICE_BYTES = 4 * 1024 * 1024
const WASM_SLICE_BYTES = 256 * 1024
/** WebCrypto's AES is twenty times as fast as the wasm's, but each call costs as much as this many bytes. */
const WEBCRYPTO_FROM_BYTES = 8192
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

/** AES-256-CTR from `input` to `output`. Wipes the key. */
export async function applyKeystream(
  core: Core,
  key: Uint8Array,
  input: Uint8Array,
  output: Uint8Array,
  pace: Pace,
): Promise<void> {
  try {
    // A page that is not served over HTTPS has no WebCrypto.
    if (input.length >= WEBCRYPTO_FROM_BYTES && 'subtle' in crypto) return await withWebCrypto(key, input, output, pace)
    output.set(input)
    for (let start = 0; start < output.length; start += WASM_SLICE_BYTES) {
      const slice = output.subarray(start, start + WASM_SLICE_BYTES)
      core.exports.applyKeystream(key, start, slice)
      await pace.advance(slice.length)
    }
  } finally {
    key.fill(0)
  }
}

async function withWebCrypto(rawKey: Uint8Array, input: Uint8Array, output: Uint8Array, pace: Pace): Promise<void> {
  const key = await crypto.subtle.importKey('raw', rawKey as BufferSource, 'AES-CTR', false, ['encrypt'])
  for (let start = 0; start < input.length; start += SLICE_BYTES) {
    const counter = new Uint8Array(AES_BLOCK_BYTES)
    new DataView(counter.buffer).setUint32(AES_BLOCK_BYTES - 4, start / AES_BLOCK_BYTES)
    const slice = input.subarray(start, start + SLICE_BYTES)
    const result = await crypto.subtle.encrypt({ name: 'AES-CTR', counter, length: 64 }, key, slice as BufferSource)
    output.set(new Uint8Array(result), start)
    await pace.advance(slice.length)
  }
}
