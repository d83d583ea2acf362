import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js'
import { expect, it } from 'vitest'

import { describeVectors } from '../helpers/vectors.js'
import { describeBuilds } from './builds.js'

/** The vectors write an Fp2 element as "0xc0,0xc1", and the encodings put c1 first. */
const encoded = (coordinate) => coordinate.replaceAll('0x', '').split(',').reverse().join('')

describeVectors('rfc9380', (directory) => {
  const read = (name) => JSON.parse(readFileSync(join(directory, `${name}.json`), 'utf8'))

  describeBuilds((curve) => {
    it.each([
      ['G1', 'RO', 'hashToCurve'],
      ['G1', 'NU', 'encodeToCurve'],
      ['G2', 'RO', 'hashToCurve'],
      ['G2', 'NU', 'encodeToCurve'],
    ])('hashes to %s by the %s suite', (group, suite, method) => {
      const { dst, vectors } = read(`BLS12381${group}_XMD_SHA-256_SSWU_${suite}_`)
      expect(vectors).toHaveLength(5)
      for (const { msg, P } of vectors) {
        const point = curve[`${group}Points`][method](utf8ToBytes(msg), utf8ToBytes(dst))
        expect(bytesToHex(point.uncompressed())).toBe(encoded(P.x) + encoded(P.y))
      }
    })

    it.each([38, 256])('expands messages under a tag of %i bytes', (length) => {
      const { DST, tests } = read(`expand_message_xmd_SHA256_${length}`)
      expect(tests).toHaveLength(10)
      for (const test of tests) {
        const bytes = curve.expandMessage(utf8ToBytes(test.msg), utf8ToBytes(DST), Number(test.len_in_bytes))
        expect(bytesToHex(bytes)).toBe(test.uniform_bytes)
      }
    })
  })
})
