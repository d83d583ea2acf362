import { bls12_381 } from '@noble/curves/bls12-381.js'
import { concatBytes, numberToBytesBE } from '@noble/curves/utils.js'
import { describe, it } from 'vitest'

import wasm from '../../ts/engine/generated/curve/index.js'
import { loadEngine } from '../../ts/engine/load.js'
import { fusesMultiplyAdd } from '../../ts/engine/probe.js'

const names = fusesMultiplyAdd() ? ['fma', 'integer'] : ['integer']
const engines = await Promise.all(names.map((engine) => loadEngine(wasm, { engine })))

/** Defines a suite for each wasm build, given its exports and its name. */
export function describeBuilds(define) {
  for (const { name, exports } of engines) describe(`${name} build`, () => define(exports, name))
  if (!names.includes('fma')) it.skip('the fma build needs a fused multiply-add')
}

export const packScalars = (scalars) =>
  concatBytes(...scalars.map((scalar) => numberToBytesBE(bls12_381.fields.Fr.create(scalar), 32)))
