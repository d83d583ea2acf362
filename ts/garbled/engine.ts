import wasm, { type Bindings } from '../engine/generated/garbled/index.js'
import { loadEngine } from '../engine/load.js'

/** @internal Garbling does no field arithmetic, so there is one build, and one instance for all circuits. */
export async function loadCore(): Promise<Bindings> {
  return (await loadEngine(wasm, { engine: 'integer' })).exports
}
