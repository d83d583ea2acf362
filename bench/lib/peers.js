// The peers that several files of rows use. Each loads once, set up for the IETF's encodings and hashes.

export function once(load) {
  let loading
  return () => (loading ??= load())
}

export const loadMcl = once(async () => {
  const { default: mcl } = await import('mcl-wasm')
  await mcl.init(mcl.BLS12_381)
  mcl.setETHserialization(true)
  mcl.setMapToMode(mcl.IRTF)
  mcl.verifyOrderG1(true)
  mcl.verifyOrderG2(true)
  return mcl
})

export const loadBlsEth = once(async () => {
  const { default: bls } = await import('bls-eth-wasm')
  await bls.init(bls.BLS12_381)
  return bls
})

export const loadSodium = once(async () => {
  const { default: sodium } = await import('libsodium-wrappers-sumo')
  await sodium.ready
  return sodium
})
