import type { WasmBuild } from './instantiate.js'

type Bytes = Uint8Array<ArrayBuffer>

/** A build's WebAssembly. */
export async function unpack({ wasm, patch, xz }: WasmBuild<unknown>): Promise<Bytes> {
  const base = await inflate(wasm, xz)
  return patch === undefined ? base : applyPatch(base, await inflate(patch, xz))
}

async function inflate(base64: string, Xz: WasmBuild<unknown>['xz']): Promise<Bytes> {
  // Node takes longer to load its web streams than to do all the rest.
  const zlib = globalThis.process?.getBuiltinModule?.('node:zlib')
  if (zlib && !Xz) return zlib.gunzipSync(globalThis.Buffer.from(base64, 'base64'), { chunkSize: 1 << 20 })

  const text = atob(base64)
  const bytes = new Uint8Array(text.length)
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at)
  const packed = new Blob([bytes]).stream()
  const stream = Xz ? new Xz(packed) : packed.pipeThrough(new DecompressionStream('gzip'))
  return new Uint8Array(await new Response(stream).arrayBuffer())
}

/**
 * A patch is where its differences start, where its insertions start, its steps, the differences and the insertions.
 * A step says how many bytes of the base to add differences to, how many to insert, and how far to move in the base.
 * Numbers are 32 bits, little-endian.
 */
function applyPatch(base: Bytes, patch: Bytes): Bytes {
  const view = new DataView(patch.buffer, patch.byteOffset, patch.byteLength)
  const numberAt = (at: number): number => view.getInt32(at, true)
  const stepsEnd = numberAt(0)
  const result = new Uint8Array(patch.length - stepsEnd)
  let [differenceAt, insertionAt, baseAt, at] = [stepsEnd, numberAt(4), 0, 0]
  for (let step = 8; step < stepsEnd; step += 12) {
    for (const end = at + numberAt(step); at < end; at++) result[at] = base[baseAt++] + patch[differenceAt++]
    for (const end = at + numberAt(step + 4); at < end; at++) result[at] = patch[insertionAt++]
    baseAt += numberAt(step + 8)
  }
  return result
}
