/** The wasm modules. Each is the bindings crate with the cargo feature of that name. */
export const MODULES = {
  bls: { shipped: true },
  device: { shipped: true },
  curve: { shipped: false },
}

export const SHIPPED_MODULES = Object.keys(MODULES).filter((name) => MODULES[name].shipped)

/** Each module is built once for each of these sets of target features. */
export const BUILDS = {
  fma: '+simd128,+relaxed-simd',
  integer: '+simd128',
}
