/**
 * The wasm modules. Each is the bindings crate with the cargo feature of that name. `compactCrates` are optimized for
 * size in that module, which suits a crate whose hot loops lie in another. One that is `integerOnly` does no field
 * arithmetic, so its integer build serves as both. `xz` packs a fifth smaller than gzip, which repays its 9 kB
 * decoder only in a large module.
 */
export const MODULES = {
  bls: { shipped: true, compactCrates: ['quorate-threshold'] },
  device: { shipped: true, compactCrates: ['quorate-threshold', 'quorate-bindings'], xz: true },
  dise: { shipped: true, integerOnly: true },
  garbled: { shipped: true, integerOnly: true },
  tally: { shipped: true, integerOnly: true },
  vss: { shipped: true, compactCrates: ['quorate-threshold', 'quorate-vss'] },
  curve: { shipped: false },
}

export const SHIPPED_MODULES = Object.keys(MODULES).filter((name) => MODULES[name].shipped)

/** Each module is built once for each of these sets of target features. */
export const BUILDS = {
  fma: '+simd128,+relaxed-simd',
  integer: '+simd128',
}
