// What the rows that time the bare curve have in common.
import { loadEngine } from '../../dist/engine/load.js'
import wasm from '../../ts/engine/generated/curve/index.js'
import { randomBytes } from './random.js'

export const loadCurve = async (engine) => (await loadEngine(wasm, { engine })).exports

/** Packed big-endian scalars. Their first byte stays below the group order's, 0x73. */
export const randomScalars = (count) => randomBytes(32 * count).map((byte, at) => (at % 32 ? byte : byte % 0x73))

export function toMcl(Type, bytes) {
  const value = new Type()
  value.deserialize(bytes)
  return value
}
