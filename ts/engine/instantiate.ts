// The shape of what scripts/lib/wasm.js generates, and how to start it.

/** What the wasm calls back into. */
export interface Host {
  /** Makes the value that a failed export throws. `deviceKeys` is a view of wasm memory, valid during the call. */
  error(code: string, message: string, deviceKeys: Uint8Array): unknown
  /** The id of a device's key. Workers are never asked for one. */
  deviceId?(key: Uint8Array): string
}

/** Makes wasm-bindgen's glue for one instance. */
export type Bind<Bindings> = (host: Host) => Bindings & { __wbg_set_wasm(exports: WebAssembly.Exports): void }

export interface WasmBuild<Bindings> {
  readonly bind: Bind<Bindings>
  /** Base64 of a module, gzipped unless `xz` is given to decode it. */
  readonly wasm: string
  /** Likewise packed. It turns that module into this build. */
  readonly patch?: string
  readonly xz?: new (packed: ReadableStream<Uint8Array>) => ReadableStream<Uint8Array>
}

/** The default export of generated/MODULE/index.js. */
export interface WasmModule<Bindings> {
  readonly fma: WasmBuild<Bindings>
  readonly integer: WasmBuild<Bindings>
}

export interface Instance<Bindings> {
  readonly exports: Bindings
  readonly memory: WebAssembly.Memory
}

export async function instantiate<Bindings>(
  module: WebAssembly.Module,
  bind: Bind<Bindings>,
  host: Host,
): Promise<Instance<Bindings>> {
  const glue = bind(host)
  const { exports } = await WebAssembly.instantiate(module, {
    './glue_bg.js': glue as unknown as WebAssembly.ModuleImports,
  })
  glue.__wbg_set_wasm(exports)
  const start = exports.__wbindgen_start as () => void
  start()
  return { exports: glue, memory: exports.memory as WebAssembly.Memory }
}
