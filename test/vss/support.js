import { bls12_381 } from '@noble/curves/bls12-381.js'
import { bytesToNumberBE, numberToBytesBE } from '@noble/curves/utils.js'
import { sha512 } from '@noble/hashes/sha2.js'
import { createBls } from 'quorate/bls'
import { contribute, loadKzg, startCeremony } from 'quorate/vss'
import { expect } from 'vitest'

export const { Fr } = bls12_381.fields
export const [G1, G2] = [bls12_381.G1.Point, bls12_381.G2.Point]
export const toBytes = (scalar) => numberToBytesBE(scalar, 32)
export const range = (count, first = 0) => Array.from({ length: count }, (_, at) => first + at)
export const evaluate = (terms, x) => terms.reduceRight((sum, term) => Fr.add(Fr.mul(sum, x), term), 0n)

/** The same scalars for the same seed. */
export const scalars = (count, seed) =>
  range(count).map((at) => Fr.create(bytesToNumberBE(sha512(new TextEncoder().encode(`${seed} ${at}`)))))

/** On the curve, and outside the subgroup. */
export const STRAY_POINT = Uint8Array.of(0x80, ...new Uint8Array(46), 4)

export async function ceremonyFile(powers, contributions = 2) {
  let file = await startCeremony({ powers })
  while (contributions-- > 0) ({ file } = await contribute(file))
  return file
}

export const ceremonyKzg = async (powers) => loadKzg(await ceremonyFile(powers))

/** A setup in Ethereum's layout, whose trapdoor lets a test work out every answer by itself. */
export function knownSetup(tau, powers) {
  const list = (Group, values) => values.map((value) => `0x${Group.BASE.multiply(value).toHex()}`)
  const monomial = range(powers).map((k) => Fr.pow(tau, BigInt(k)))
  const lagrange = range(powers).map((k) => {
    const x = Fr.pow(7n, ((Fr.ORDER - 1n) / BigInt(powers)) * BigInt(k))
    return Fr.div(Fr.mul(x, Fr.sub(Fr.pow(tau, BigInt(powers)), 1n)), Fr.mul(BigInt(powers), Fr.sub(tau, x)))
  })
  return { g1_monomial: list(G1, monomial), g2_monomial: list(G2, monomial), g1_lagrange: list(G1, lagrange) }
}

/** Checks that the players agree, and that the last of them sign through quorate/bls to noble's satisfaction. */
export async function expectWorkingKey(keys, signatureGroup = 'G2') {
  for (const key of keys) expect({ ...key, share: undefined }).toEqual({ ...keys[0], share: undefined })
  const { threshold, size, publicKey } = keys[0]
  const bls = await createBls({ ids: 'roots', suite: 'basic', signatureGroup })
  const message = Uint8Array.of(1, 2, 3)
  const partials = keys.slice(-threshold).map(({ share }) => {
    expect(share.publicKey).toEqual(bls.publicKey(share.secretKey))
    return { index: share.index, signature: bls.sign(share.secretKey, message) }
  })
  const { signature } = await bls.aggregate({ threshold, size, publicKey, message, partials })
  const noble = signatureGroup === 'G2' ? bls12_381.longSignatures : bls12_381.shortSignatures
  expect(noble.verify(signature, noble.hash(message), publicKey)).toBe(true)
}

/** A channel on which `change(outgoing, round)` gives what is sent, from round 1. */
export function cheating(channel, change) {
  const exchange = channel.exchange.bind(channel)
  let round = 0
  channel.exchange = (outgoing, options) => exchange(change(outgoing, ++round) ?? outgoing, options)
  return channel
}

/** A first round in which the share for one player is off by `error`. */
export function withBadShare({ broadcast, direct }, index, error = 1n) {
  const share = direct[index - 1].slice()
  share.set(toBytes(Fr.add(bytesToNumberBE(share.subarray(2, 34)), Fr.create(error))), 2)
  return { broadcast, direct: direct.with(index - 1, share) }
}
