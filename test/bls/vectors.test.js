import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { createBls } from 'quorate/bls'
import { verify } from 'quorate/verify'
import { expect, it } from 'vitest'

import { describeVectors } from '../helpers/vectors.js'
import { describeBuilds, hex, partialsOf, withCode } from './support.js'

function read(directory, name) {
  const data = JSON.parse(readFileSync(join(directory, `${name}.json`), 'utf8'))
  expect((data.beacons ?? data).length).toBeGreaterThan(0)
  return data
}

const CHAINS = [
  ['quicknet', { signatureGroup: 'G1', suite: 'basic' }],
  ['mainnet-default', { signatureGroup: 'G2', suite: 'basic' }],
]

function roundMessage({ round, previous_signature: previous = '' }) {
  const number = Buffer.alloc(8)
  number.writeBigUInt64BE(BigInt(round))
  return createHash('sha256').update(hex(previous)).update(number).digest()
}

const indexed = (keys) => keys.map((key, at) => ({ index: at + 1, publicKey: hex(key) }))
const withEachLeftOut = (items) => items.map((_, at) => items.toSpliced(at, 1))

describeBuilds('quorate/bls', (engine) => {
  describeVectors('eth-bls', (directory) => {
    it('signs', async () => {
      const bls = await createBls({ engine })
      for (const { name, input, output } of read(directory, 'sign')) {
        const sign = () => bls.sign(hex(input.privkey), hex(input.message))
        if (output === null) expect(sign, name).toThrow(withCode('INVALID_INPUT'))
        else expect(sign(), name).toEqual(hex(output))
      }
    })

    it('verifies', async () => {
      const bls = await createBls({ engine })
      for (const { name, input, output } of read(directory, 'verify')) {
        expect(bls.verify(hex(input.pubkey), hex(input.message), hex(input.signature)), name).toBe(output)
      }
    })

    it.each([
      ['G1', 'G2', 'pubkey'],
      ['G2', 'G1', 'signature'],
    ])('takes as a key in %s only a finite point that decodes', async (group, signatureGroup, field) => {
      const bls = await createBls({ engine, signatureGroup })
      for (const { name, input, output } of read(directory, `deserialization_${group}`)) {
        const publicKey = hex(input[field])
        const recovered = bls.recoverPublicKey({ threshold: 2, shares: [1, 2].map((index) => ({ index, publicKey })) })
        if (output && publicKey[0] !== 0xc0) expect(await recovered, name).toEqual(publicKey)
        else await expect(recovered, name).rejects.toThrow(withCode('INVALID_INPUT'))
      }
    })
  })

  describeVectors('ietf-bls', (directory) => {
    for (const signatureGroup of ['G1', 'G2']) {
      it.each(['basic', 'pop'])(`signs and verifies in ${signatureGroup} with the %s suite`, async (suite) => {
        const bls = await createBls({ engine, signatureGroup, suite })
        for (const { sk, msg, sig } of read(directory, `sig_${signatureGroup.toLowerCase()}_${suite}`)) {
          expect(bls.sign(hex(sk), hex(msg))).toEqual(hex(sig))
          expect(bls.verify(bls.publicKey(hex(sk)), hex(msg), hex(sig))).toBe(true)
        }
      })

      it(`proves possession in ${signatureGroup}`, async () => {
        const bls = await createBls({ engine, signatureGroup })
        for (const { sk, sig } of read(directory, `pop_${signatureGroup.toLowerCase()}`)) {
          expect(bls.provePossession(hex(sk))).toEqual(hex(sig))
          expect(bls.verifyPossession(bls.publicKey(hex(sk)), hex(sig))).toBe(true)
        }
      })
    }
  })

  describeVectors('drand', (directory) => {
    it.each(CHAINS)('verifies the beacons of %s', async (chain, options) => {
      const bls = await createBls({ engine, ...options })
      const { info, beacons } = read(directory, chain)
      const check = (beacon) => bls.verify(hex(info.public_key), roundMessage(beacon), hex(beacon.signature))
      expect(beacons.filter((beacon) => !check(beacon))).toEqual([])
      expect(check({ ...beacons[0], round: beacons[0].round + 1 })).toBe(false)
    })
  })

  describeVectors('threshold-obol', (directory) => {
    it("recovers each cluster's key from any three shares, and from all four", async () => {
      const bls = await createBls({ engine })
      for (const { threshold, public_key, public_shares } of read(directory, 'public-shares')) {
        const all = indexed(public_shares)
        for (const shares of [all, ...withEachLeftOut(all)]) {
          expect(await bls.recoverPublicKey({ threshold, shares })).toEqual(hex(public_key))
        }
      }
    })
  })

  describeVectors('threshold-blsttc', (directory) => {
    it('recovers the public keys', async () => {
      const bls = await createBls({ engine })
      for (const set of read(directory, 'public-key-sets')) {
        for (const shares of withEachLeftOut(indexed(set.shares))) {
          expect(await bls.recoverPublicKey({ threshold: 2, shares })).toEqual(hex(set.coefficients[0]))
        }
      }
    })

    it('signs with the secret shares as their key does', async () => {
      const bls = await createBls({ engine, suite: 'basic' })
      for (const set of read(directory, 'secret-key-sets')) {
        const secretKey = hex(set.coefficients[0])
        const shares = set.shares.map((share, at) => ({ index: at + 1, secretKey: hex(share) }))
        const input = { threshold: 2, size: 3, publicKey: bls.publicKey(secretKey), message: 'hello' }
        for (const partials of withEachLeftOut(partialsOf(bls, shares, 'hello'))) {
          expect((await bls.aggregate({ ...input, partials })).signature).toEqual(bls.sign(secretKey, 'hello'))
        }
      }
    })
  })
})

describeVectors('eth-bls', (directory) => {
  it('quorate/verify gives the same verdicts', () => {
    for (const { name, input, output } of read(directory, 'verify')) {
      expect(verify(hex(input.pubkey), hex(input.message), hex(input.signature)), name).toBe(output)
    }
  })
})

describeVectors('drand', (directory) => {
  it.each(CHAINS)('quorate/verify accepts beacons of %s', (chain, options) => {
    const { info, beacons } = read(directory, chain)
    for (const beacon of beacons.slice(0, 3)) {
      expect(verify(hex(info.public_key), roundMessage(beacon), hex(beacon.signature), options)).toBe(true)
    }
  })
})
