// Seeded differential tests against @noble/curves. Its answers are worked out once, for both builds.
import { bls12_381 } from '@noble/curves/bls12-381.js'
import { bytesToNumberBE, concatBytes, numberToBytesBE } from '@noble/curves/utils.js'
import { sha512 } from '@noble/hashes/sha2.js'
import { utf8ToBytes } from '@noble/hashes/utils.js'
import { describe, expect, it } from 'vitest'

import { describeBuilds, packScalars } from './builds.js'

const { Fp, Fp12, Fr } = bls12_381.fields
const X = 0xd201000000010000n
const DST = 'QUORATE-TEST'

const seeded = (label, count) =>
  Array.from({ length: count }, (_, at) => Fr.create(bytesToNumberBE(sha512(utf8ToBytes(`${label} ${at}`)))))
const seams = [0n, X / 2n, X, X ** 2n, X ** 3n, 1n << 64n, 1n << 128n, Fr.ORDER / 2n]
const scalars = [...seams.flatMap((seam) => [seam - 1n, seam, seam + 1n]).map((k) => Fr.create(k)), ...seeded('k', 8)]
const innerProduct = (as, bs) => Fr.create(as.reduce((sum, a, at) => sum + a * bs[at], 0n))
const pack = (points, isCompressed = true) => concatBytes(...points.map((point) => point.toBytes(isCompressed)))

describeBuilds((curve, name) => {
  it('runs the backend that it is named for', () => expect(curve.backend()).toBe(name))
})

describe.each(['G1', 'G2'])('%s', (group) => {
  const { Point, hashToCurve } = bls12_381[group]
  const multiple = (scalar) => Point.BASE.multiplyUnsafe(scalar)
  const multiples = scalars.map(multiple)
  const messages = seeded('message', 7).map((value) => numberToBytesBE(value, 32))
  const hashes = messages.map((message) => hashToCurve(message, { DST }))

  describeBuilds((curve) => {
    const Points = curve[`${group}Points`]

    it('multiplies in all three ways', () => {
      const bases = Points.generatorTimes(packScalars(scalars.map(() => 1n)))
      expect(Points.generatorTimes(packScalars(scalars)).compressed()).toEqual(pack(multiples))
      expect(bases.times(packScalars(scalars)).compressed()).toEqual(pack(multiples))
      expect(bases.timesVartime(packScalars(scalars)).compressed()).toEqual(pack(multiples))
    })

    it('converts between the encodings', () => {
      expect(Points.fromCompressed(pack(multiples)).uncompressed()).toEqual(pack(multiples, false))
      expect(Points.fromUncompressed(pack(multiples, false)).compressed()).toEqual(pack(multiples))
    })

    it('refuses a compressed point with a flipped bit, unless it is the sign', () => {
      for (let bit = 0; bit < 384; bit += bit < 8 ? 1 : 13) {
        const bytes = hashes[0].toBytes()
        bytes[bit >> 3] ^= 0x80 >> (bit & 7)
        if (bit === 2) expect(Points.fromCompressed(bytes).uncompressed()).toEqual(hashes[0].negate().toBytes(false))
        else expect(() => Points.fromCompressed(bytes)).toThrow('An encoding is not valid.')
      }
    })

    it('hashes many messages', () => {
      expect(Points.hashManyToCurve(concatBytes(...messages), 32, utf8ToBytes(DST)).compressed()).toEqual(pack(hashes))
    })

    it.each([1, 2, 7, 33, 600])('sums %i products, among them equal, opposite and identity points', (count) => {
      const distinct = seeded('point', count)
      for (const logs of [distinct, distinct.map((log) => (log % 5n) - 2n)]) {
        const points = Points.generatorTimes(packScalars(logs))
        for (const bits of [1, 64, 128, 255]) {
          const weights = seeded('weight', count).map((weight) => BigInt.asUintN(bits, weight))
          expect(points.msmVartime(packScalars(weights)).compressed()).toEqual(
            pack([multiple(innerProduct(logs, weights))]),
          )
        }
      }
    })
  })
})

describe('GT', () => {
  const [logs, [fixed]] = [[1n, ...seeded('left', 8)], seeded('right', 1)]
  const q = bls12_381.G2.Point.BASE.multiply(fixed)
  const pairings = logs.map((log) => bls12_381.pairing(bls12_381.G1.Point.BASE.multiply(log), q))
  const packGt = (elements) => concatBytes(...elements.map((element) => Fp12.toBytes(element)))
  const exponents = [0n, Fr.ORDER - 1n, X, ...seeded('exponent', 2)]
  const powers = exponents.map((exponent, at) => Fp12.pow(pairings[at], exponent))
  const product = (elements) => elements.reduce((all, element) => Fp12.mul(all, element))

  describeBuilds((curve) => {
    const g1 = (values) => curve.G1Points.generatorTimes(packScalars(values))
    const g2 = (values) => curve.G2Points.generatorTimes(packScalars(values))

    it('pairs to the same bytes', () => {
      expect(curve.pairingProduct(g1([1n]), g2([fixed]))).toEqual(packGt([pairings[0]]))
      expect(curve.pairingsWithFixed(g1([...logs, 0n]), g2([fixed]))).toEqual(packGt([...pairings, Fp12.ONE]))
    })

    it('multiplies pairings, and leaves out those of an identity', () => {
      const bytes = curve.pairingProduct(g1([...logs, 0n, 5n]), g2([...logs.map(() => fixed), 5n, 0n]))
      expect(bytes).toEqual(packGt([product(pairings)]))
    })

    it('raises to powers', () => {
      const bases = packGt(pairings.slice(0, exponents.length))
      expect(curve.gtTimes(bases, packScalars(exponents))).toEqual(packGt(powers))
      expect(curve.gtMsmVartime(bases, packScalars(exponents))).toEqual(packGt([product(powers)]))
    })

    it('refuses elements outside the group', () => {
      for (const element of [Fp12.ZERO, Fp12.neg(pairings[0]), Fp12.mul(pairings[0], Fp.create(2n))]) {
        expect(() => curve.gtTimes(packGt([element]), packScalars([1n]))).toThrow('An encoding is not valid.')
      }
    })
  })
})

describe('scalars', () => {
  describeBuilds((curve) => {
    it('inverts, and leaves zeros alone', () => {
      expect(curve.invertScalars(packScalars(scalars))).toEqual(packScalars(scalars.map((k) => k && Fr.inv(k))))
    })

    it("transforms over Ethereum's roots of unity", () => {
      const root = Fr.pow(7n, (Fr.ORDER - 1n) / BigInt(scalars.length))
      const valueAt = (x) => scalars.reduceRight((sum, coefficient) => Fr.create(sum * x + coefficient))
      const values = packScalars(scalars.map((_, at) => valueAt(Fr.pow(root, BigInt(at)))))
      expect(curve.transform(packScalars(scalars), false)).toEqual(values)
      expect(curve.transform(values, true)).toEqual(packScalars(scalars))
    })
  })
})
