import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { bls12_381 } from '@noble/curves/bls12-381.js'
import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js'
import { expect, it } from 'vitest'

import { describeVectors } from '../helpers/vectors.js'
import { describeBuilds, packScalars } from './builds.js'

const { Fp12 } = bls12_381.fields
/** Hex digits of a field element, which the EIP pads from 48 bytes to 64. */
const [PADDED, BARE] = [128, 96]
const DEGREES = { G1: 1, G2: 2 }

const pieces = (hex, length) => hex.match(new RegExp(`.{${length}}`, 'g'))

/** The EIP's coordinates in our order and width: it puts c0 first. */
function unpad(hex, group) {
  const coordinates = pieces(hex, DEGREES[group] * PADDED)
  return coordinates
    .flatMap((coordinate) =>
      pieces(coordinate, PADDED)
        .reverse()
        .map((part) => part.slice(-BARE)),
    )
    .join('')
}

/** The EIP's identity is all zeros, where ours has a flag. */
const uncompressed = (hex, group) => unpad(hex, group).replace(/^0(?=0+$)/, '4')

function operations(curve) {
  const points = (group, hexes, parse = 'fromUncompressed') =>
    curve[`${group}Points`][parse](hexToBytes(hexes.map((hex) => uncompressed(hex, group)).join('')))
  const pointLength = (group) => 2 * DEGREES[group] * PADDED

  function terms(group, input) {
    const all = pieces(input, pointLength(group) + 64)
    const scalars = packScalars(all.map((term) => BigInt(`0x${term.slice(-64)}`)))
    return [
      points(
        group,
        all.map((term) => term.slice(0, -64)),
      ),
      scalars,
    ]
  }

  return {
    add: (input, group) => points(group, pieces(input, pointLength(group)), 'fromUncompressedUnchecked').sum(),
    map: (input, group) => curve[`${group}Points`].mapToCurve(hexToBytes(unpad(input, group))),
    multiply(input, group) {
      const [parsed, scalars] = terms(group, input)
      return parsed.times(scalars)
    },
    msm(input, group) {
      const [parsed, scalars] = terms(group, input)
      return parsed.msmVartime(scalars)
    },
    pair(input) {
      const pairs = pieces(input, pointLength('G1') + pointLength('G2'))
      const g1 = points(
        'G1',
        pairs.map((pair) => pair.slice(0, pointLength('G1'))),
      )
      return curve.pairingProduct(
        g1,
        points(
          'G2',
          pairs.map((pair) => pair.slice(pointLength('G1'))),
        ),
      )
    },
  }
}

describeVectors('eip2537', (directory) => {
  const read = (name) => JSON.parse(readFileSync(join(directory, `${name}.json`), 'utf8'))

  describeBuilds((curve) => {
    const run = operations(curve)

    it.each([
      ['add_G1_bls', 'add', 'G1', 9],
      ['add_G2_bls', 'add', 'G2', 9],
      ['mul_G1_bls', 'multiply', 'G1', 11],
      ['mul_G2_bls', 'multiply', 'G2', 11],
      ['msm_G1_bls', 'msm', 'G1', 163],
      ['multiexp_G2_bls', 'msm', 'G2', 14],
      ['map_fp_to_G1_bls', 'map', 'G1', 5],
      ['map_fp2_to_G2_bls', 'map', 'G2', 5],
    ])('passes %s', (file, operation, group, count) => {
      const cases = read(file)
      expect(cases).toHaveLength(count)
      for (const { Name, Input, Expected } of cases) {
        expect(bytesToHex(run[operation](Input, group).uncompressed()), Name).toBe(uncompressed(Expected, group))
      }
    })

    it('passes pairing_check_bls', () => {
      const cases = read('pairing_check_bls')
      expect(cases).toHaveLength(15)
      for (const { Name, Input, Expected } of cases) {
        expect(Fp12.eql(Fp12.fromBytes(run.pair(Input)), Fp12.ONE), Name).toBe(Expected.endsWith('1'))
      }
    })

    it.each([
      ['fail-msm_G1_bls', 'msm', 'G1', 4],
      ['fail-msm_G2_bls', 'msm', 'G2', 4],
      ['fail-pairing_check_bls', 'pair', undefined, 21],
    ])('refuses the bad points of %s', (file, operation, group, count) => {
      // The others break the EIP's own framing, which the engine does not offer.
      const cases = read(file).filter(({ ExpectedError }) => !/input length|top bytes/.test(ExpectedError))
      expect(cases).toHaveLength(count)
      for (const { Name, Input } of cases) {
        expect(() => run[operation](Input, group), Name).toThrow('An encoding is not valid.')
      }
    })
  })
})
