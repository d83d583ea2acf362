import { bls12_381 } from '@noble/curves/bls12-381.js'
import { createBls } from 'quorate/bls'
import { verify } from 'quorate/verify'
import { describe, expect, it } from 'vitest'

import {
  describeBuilds,
  infinity,
  ORDER,
  otherGroup,
  outsideSubgroup,
  scalarBytes,
  seededRandom,
  withCode,
} from './support.js'

const invalidInput = withCode('INVALID_INPUT')

/** Pairs of a key and a signature that differ from a good pair in one way each. */
function spoiled(signatureGroup, key, signature) {
  const variants = (group, bytes) => [
    infinity(group),
    outsideSubgroup(group, bytes),
    bls12_381[group].Point.fromBytes(bytes).toBytes(false),
    bytes.subarray(1),
    Uint8Array.of(...bytes, 0),
    new Uint8Array(0),
    new Uint8Array(bytes.length),
    new Uint8Array(bytes.length).fill(0xff).with(0, 0x9f),
    ...[0x80, 0x40, 0x20, 0x01].map((flag) => bytes.with(0, bytes[0] ^ flag)),
  ]
  return [
    ...variants(otherGroup(signatureGroup), key).map((bad) => [bad, signature]),
    ...variants(signatureGroup, signature).map((bad) => [key, bad]),
    [infinity(otherGroup(signatureGroup)), infinity(signatureGroup)],
  ]
}

describeBuilds('signatures', (engine) => {
  describe.each(['G1', 'G2'])('in %s', (signatureGroup) => {
    const noble = signatureGroup === 'G1' ? bls12_381.shortSignatures : bls12_381.longSignatures

    it.each([
      ['pop', 'POP'],
      ['basic', 'NUL'],
    ])("equal noble's under the %s suite", async (suite, tag) => {
      const bls = await createBls({ engine, signatureGroup, suite })
      expect(bls.engine).toBe(engine)
      const random = seededRandom(`${signatureGroup} ${suite} ${engine}`)
      const keys = [1n, ORDER - 1n, 2n ** 128n, random.scalar(), random.scalar()].map(scalarBytes)
      for (const [at, secretKey] of keys.entries()) {
        const message = random.bytes([0, 1, 32, 64, 5000][at])
        const hashed = noble.hash(message, `BLS_SIG_BLS12381${signatureGroup}_XMD:SHA-256_SSWU_RO_${tag}_`)
        const [publicKey, signature] = [bls.publicKey(secretKey), bls.sign(secretKey, message)]
        expect(publicKey).toEqual(noble.getPublicKey(secretKey).toBytes())
        expect(signature).toEqual(noble.sign(hashed, secretKey).toBytes())
        expect(bls.verify(publicKey, message, signature)).toBe(true)
        expect(bls.verify(publicKey, Uint8Array.of(...message, 0), signature)).toBe(false)
      }
    })

    it('are false when malformed, outside the subgroup or infinite, with or without wasm', async () => {
      const bls = await createBls({ engine, signatureGroup })
      const secretKey = seededRandom('spoiled').secretKey()
      const [publicKey, signature] = [bls.publicKey(secretKey), bls.sign(secretKey, 'é')]
      expect(verify(publicKey, Buffer.from('é'), signature, { signatureGroup })).toBe(true)
      expect(verify(publicKey, 'é', signature, { signatureGroup, suite: 'basic' })).toBe(false)
      for (const [key, point] of spoiled(signatureGroup, publicKey, signature)) {
        expect(bls.verify(key, 'é', point)).toBe(false)
        expect(verify(key, 'é', point, { signatureGroup })).toBe(false)
      }
    })

    it('are never proofs of possession', async () => {
      const bls = await createBls({ engine, signatureGroup })
      const [secretKey, other] = [bls.randomSecretKey(), bls.randomSecretKey()]
      const [publicKey, proof] = [bls.publicKey(secretKey), bls.provePossession(secretKey)]
      expect(bls.verifyPossession(publicKey, proof)).toBe(true)
      expect(bls.verifyPossession(bls.publicKey(other), proof)).toBe(false)
      expect(bls.verifyPossession(publicKey, bls.sign(secretKey, publicKey))).toBe(false)
      expect(bls.verify(publicKey, publicKey, proof)).toBe(false)
      for (const [key, point] of spoiled(signatureGroup, publicKey, proof)) {
        expect(bls.verifyPossession(key, point)).toBe(false)
      }
    })
  })

  it('refuse a secret key of 0, r or more, or of the wrong size or type', async () => {
    const bls = await createBls({ engine })
    const keys = [
      ...[0n, ORDER, 2n ** 256n - 1n].map(scalarBytes),
      new Uint8Array(31).fill(1),
      '1'.repeat(32),
      1n,
      null,
    ]
    for (const key of keys) {
      expect(() => bls.publicKey(key)).toThrow(invalidInput)
      expect(() => bls.sign(key, 'message')).toThrow(invalidInput)
      expect(() => bls.provePossession(key)).toThrow(invalidInput)
      expect(() => bls.split(key, { threshold: 2, size: 3 })).toThrow(invalidInput)
    }
  })

  it('throw for an argument of the wrong type, with or without wasm', async () => {
    const bls = await createBls({ engine })
    const [key, signature] = [new Uint8Array(48), new Uint8Array(96)]
    for (const check of [bls.verify, verify]) {
      expect(() => check('00', 'message', signature)).toThrow(invalidInput)
      expect(() => check(key, 7, signature)).toThrow(invalidInput)
      expect(() => check(key, 'message', [...signature])).toThrow(invalidInput)
      expect(() => check(key, new Uint8Array(2 ** 28 + 1), signature)).toThrow(withCode('LIMIT_EXCEEDED'))
    }
  })
})

it('refuses options that it does not know', async () => {
  const options = [{ signatureGroup: 'g1' }, { suite: 'aug' }, { group: 'G1' }, 'G1']
  for (const bad of options) expect(() => verify(new Uint8Array(48), '', new Uint8Array(96), bad)).toThrow(invalidInput)
  for (const bad of [...options, { ids: 'root' }, { engine: 'fast' }, { workers: -1 }]) {
    await expect(createBls(bad)).rejects.toThrow(invalidInput)
  }
})
