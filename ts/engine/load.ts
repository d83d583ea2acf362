import { hex } from '@scure/base'

import { QuorateError, type ErrorCode } from '../error.js'
import { deviceIdFromKey, deviceIdsFromKeys } from './device-id.js'
import { instantiate, type Host, type Instance, type WasmBuild, type WasmModule } from './instantiate.js'
import { fusesMultiplyAdd } from './probe.js'
import { unpack } from './unpack.js'

/** `fma` multiplies with relaxed SIMD's fused multiply-add. `integer` runs wherever WebAssembly has SIMD. */
export type EngineName = 'fma' | 'integer'

export interface EngineOptions {
  /** Forces a build. The default is QUORATE_ENGINE in Node, and otherwise the fastest one that is sound here. */
  readonly engine?: EngineName
}

export interface Engine<Bindings> extends Instance<Bindings> {
  readonly name: EngineName
  /** What a worker is sent, to make instances of its own. */
  readonly module: WebAssembly.Module
}

/** What every module exports. */
interface CommonBindings {
  knownAnswer(): Uint8Array
}

/** Three times the generator of G2, compressed. */
const KNOWN_ANSWER =
  '89380275bbc8e5dcea7dc4dd7e0550ff2ac480905396eda55062650f8d251c96eb480673937cc6d9d6a44aaa56ca66dc' +
  '122915c824a0857e2ee414a3dccb23ae691ae54329781315a0c75df1c04d6d7a50a030fc866f09d516020ef82324afae'

const host: Host = {
  error: (code, message, keys) => new QuorateError(code as ErrorCode, message, { devices: deviceIdsFromKeys(keys) }),
  deviceId: deviceIdFromKey,
}

const engines = new WeakMap<WasmBuild<unknown>, Promise<Engine<unknown>>>()

/** The one instance of a module in the chosen build, made on first use. */
export async function loadEngine<Bindings>(
  source: WasmModule<Bindings>,
  options: EngineOptions = {},
): Promise<Engine<Bindings>> {
  const forced = forcedEngine(options)
  if (forced) return loadOnce(forced, source[forced])
  try {
    return await loadOnce('fma', source.fma)
  } catch (error) {
    if (!(error instanceof QuorateError)) throw error
    return loadOnce('integer', source.integer)
  }
}

function forcedEngine({ engine }: EngineOptions): EngineName | undefined {
  const name = engine ?? (globalThis.process?.env?.QUORATE_ENGINE || undefined)
  if (name === undefined || name === 'fma' || name === 'integer') return name
  const setting = engine === undefined ? 'QUORATE_ENGINE' : 'engine'
  throw new QuorateError('INVALID_INPUT', `${setting} must be 'fma' or 'integer'.`)
}

function loadOnce<Bindings>(name: EngineName, build: WasmBuild<Bindings>): Promise<Engine<Bindings>> {
  if (!engines.has(build)) engines.set(build, load(name, build))
  return engines.get(build) as Promise<Engine<Bindings>>
}

async function load<Bindings>(name: EngineName, build: WasmBuild<Bindings>): Promise<Engine<Bindings>> {
  if (typeof WebAssembly === 'undefined') {
    throw unsupported('Quorate needs WebAssembly, which is missing or turned off here, as in Lockdown Mode.')
  }
  let module: WebAssembly.Module
  try {
    if (name === 'fma' && !fusesMultiplyAdd()) {
      throw unsupported("The 'fma' engine needs a fused multiply-add, which this runtime or CPU lacks. Use 'integer'.")
    }
    module = await WebAssembly.compile(await unpack(build))
  } catch (cause) {
    if (cause instanceof QuorateError) throw cause
    throw unsupported(
      "Quorate's WebAssembly did not compile. It needs WebAssembly SIMD, and 'wasm-unsafe-eval' in the script-src of " +
        `any Content Security Policy. The runtime said: ${String(cause)}`,
      { cause },
    )
  }
  const instance = await instantiate(module, build.bind, host)
  if (!givesKnownAnswer(instance.exports as CommonBindings)) {
    throw unsupported(`The '${name}' engine computes a wrong answer on this runtime, so it cannot be used.`)
  }
  return { name, module, ...instance }
}

function givesKnownAnswer(bindings: CommonBindings): boolean {
  try {
    return hex.encode(bindings.knownAnswer()) === KNOWN_ANSWER
  } catch {
    // Unsound arithmetic may trap before it gets as far as an answer.
    return false
  }
}

function unsupported(message: string, options?: { cause: unknown }): QuorateError {
  return new QuorateError('UNSUPPORTED_PLATFORM', message, options)
}
