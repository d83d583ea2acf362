import { bls12_381 } from '@noble/curves/bls12-381.js'
import { numberToBytesBE } from '@noble/curves/utils.js'
import { shake256 } from '@noble/hashes/sha3.js'
import { describe, expect } from 'vitest'

import { fusesMultiplyAdd } from '../../ts/engine/probe.js'

export const ORDER = bls12_381.fields.Fr.ORDER
export const scalarBytes = (value) => numberToBytesBE(value, 32)
export const hex = (text) => Uint8Array.from(Buffer.from(text.replace(/^0x/, ''), 'hex'))
export const withCode = (code) => expect.objectContaining({ name: 'QuorateError', code })

/** A suite for each build. The FMA one is skipped where the runtime cannot run it. */
export function describeBuilds(name, define) {
  describe.skipIf(!fusesMultiplyAdd())(`${name}, fma build`, () => define('fma'))
  describe(`${name}, integer build`, () => define('integer'))
}

export function seededRandom(seed) {
  const stream = shake256.create().update(new TextEncoder().encode(seed))
  const bytes = (length) => stream.xof(length)
  const below = (bound) => new DataView(bytes(4).buffer).getUint32(0) % bound
  const scalar = () => BigInt(`0x${Buffer.from(bytes(48)).toString('hex')}`) % ORDER
  const shuffled = (items) =>
    items
      .map((item) => [below(2 ** 32), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item)
  return { bytes, below, scalar, shuffled, secretKey: () => scalarBytes(scalar()) }
}

export const otherGroup = (group) => (group === 'G1' ? 'G2' : 'G1')

export function infinity(group) {
  const bytes = new Uint8Array(group === 'G1' ? 48 : 96)
  bytes[0] = 0xc0
  return bytes
}

/** noble refuses to encode a point outside the subgroup. */
function compress({ x, y }) {
  const parts = (value) => (typeof value === 'bigint' ? [value] : [value.c1, value.c0])
  const bytes = Uint8Array.from(parts(x).flatMap((part) => [...numberToBytesBE(part, 48)]))
  bytes[0] |= 2n * parts(y).find((part) => part !== 0n) > bls12_381.fields.Fp.ORDER ? 0xa0 : 0x80
  return bytes
}

/** `point` plus a point of the curve whose order divides the cofactor, which no pairing would notice. */
export function outsideSubgroup(group, point) {
  const { Point } = bls12_381[group]
  const field = Point.Fp
  for (let x = field.add(field.ONE, field.ONE); ; x = field.add(x, field.ONE)) {
    let y
    try {
      y = field.sqrt(field.add(field.pow(x, 3n), Point.CURVE().b))
    } catch {
      continue
    }
    const start = Point.fromAffine({ x, y })
    let torsion = Point.ZERO
    for (const bit of ORDER.toString(2)) torsion = bit === '1' ? torsion.double().add(start) : torsion.double()
    return compress(Point.fromBytes(point).add(torsion).toAffine())
  }
}

export function partialsOf(bls, shares, message) {
  return shares.map(({ index, secretKey, publicKey }) => ({
    index,
    signature: bls.sign(secretKey, message),
    publicKey,
  }))
}

export function pack(partials) {
  const joined = (field) => Buffer.concat(partials.map((partial) => partial[field]))
  const indexes = Uint32Array.from(partials, ({ index }) => index)
  return { indexes, signatures: joined('signature'), ...(partials[0].publicKey && { publicKeys: joined('publicKey') }) }
}
