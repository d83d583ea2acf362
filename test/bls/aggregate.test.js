import { bls12_381 } from '@noble/curves/bls12-381.js'
import { bytesToNumberBE } from '@noble/curves/utils.js'
import { createBls } from 'quorate/bls'
import { describe, expect, it } from 'vitest'

import {
  describeBuilds,
  infinity,
  ORDER,
  otherGroup,
  outsideSubgroup,
  pack,
  partialsOf,
  scalarBytes,
  seededRandom,
  withCode,
} from './support.js'

const { Fr } = bls12_381.fields
const message = 'the message'
const withoutKeys = (partials) => partials.map(({ index, signature }) => ({ index, signature }))
const changed = (partials, changes) => partials.map((partial) => ({ ...partial, ...changes[partial.index] }))

async function deal(options, threshold, size) {
  const bls = await createBls({ workers: 0, ...options })
  const secretKey = seededRandom(`${threshold} of ${size}`).secretKey()
  const { publicKey, shares } = bls.split(secretKey, { threshold, size })
  const aggregate = (partials, more) => bls.aggregate({ threshold, size, publicKey, message, partials, ...more })
  const forge = (secret = bls.randomSecretKey()) => ({
    signature: bls.sign(secret, message),
    publicKey: bls.publicKey(secret),
  })
  return {
    bls,
    secretKey,
    publicKey,
    shares,
    aggregate,
    forge,
    partials: partialsOf(bls, shares, message),
    wrong: () => ({ signature: forge().signature }),
    falseKey: () => ({ publicKey: forge().publicKey }),
    async expectRejected(partials, rejected) {
      expect(await aggregate(partials)).toEqual({ signature: bls.sign(secretKey, message), rejected })
    },
  }
}

describeBuilds('threshold signatures', (engine) => {
  describe.each([
    ['G2', 'integers'],
    ['G1', 'roots'],
  ])('in %s with %s as ids', (signatureGroup, ids) => {
    const options = { engine, signatureGroup, ids }

    it('come from shares that lie on one polynomial, at the documented points', async () => {
      const { bls, secretKey, publicKey, shares } = await deal(options, 3, 6)
      expect(shares.map(({ index }) => index)).toEqual([1, 2, 3, 4, 5, 6])
      for (const share of shares) expect(share.publicKey).toEqual(bls.publicKey(share.secretKey))
      const x = ({ index }) => (ids === 'roots' ? Fr.pow(7n, ((ORDER - 1n) / 8n) * BigInt(index - 1)) : BigInt(index))
      const interpolate = (some) =>
        some.reduce((sum, share) => {
          const factors = some
            .filter((other) => other !== share)
            .map((other) => Fr.div(x(other), Fr.sub(x(other), x(share))))
          return Fr.add(
            sum,
            factors.reduce((a, b) => Fr.mul(a, b), bytesToNumberBE(share.secretKey)),
          )
        }, 0n)
      expect(scalarBytes(interpolate(shares.slice(0, 3)))).toEqual(secretKey)
      expect(scalarBytes(interpolate(shares.slice(3)))).toEqual(secretKey)
      expect(scalarBytes(interpolate(shares.slice(4)))).not.toEqual(secretKey)
      expect(bls.split(secretKey, { threshold: 3, size: 6 }).shares[0]).not.toEqual(shares[0])

      const sharing = { threshold: 3, size: 6 }
      expect(await bls.recoverPublicKey({ ...sharing, shares })).toEqual(publicKey)
      const keyGroup = otherGroup(signatureGroup)
      for (const bad of [publicKey, outsideSubgroup(keyGroup, shares[5].publicKey), infinity(keyGroup)]) {
        const recovered = bls.recoverPublicKey({ ...sharing, shares: changed(shares, { 6: { publicKey: bad } }) })
        await expect(recovered).rejects.toThrow(withCode('INVALID_INPUT'))
      }
    })

    it.each([
      [2, 2],
      [3, 5],
      [16, 31],
      [140, 150],
    ])('combine from %i of %i or more, as objects or packed', async (threshold, size) => {
      const { partials, expectRejected } = await deal(options, threshold, size)
      const shuffled = seededRandom('order').shuffled(partials)
      await expectRejected(shuffled.slice(0, threshold), [])
      await expectRejected(pack(withoutKeys(shuffled)), [])
    })

    it('name one bad partial of any kind, in any place, with or without keys', async () => {
      const { partials, wrong, expectRejected, aggregate } = await deal(options, 2, 3)
      const good = partials[0].signature
      const kinds = [
        wrong().signature,
        good.subarray(1),
        good.with(0, 0),
        infinity(signatureGroup),
        outsideSubgroup(signatureGroup, wrong().signature),
      ]
      for (const [at, signature] of [...kinds, kinds[0], kinds[0]].entries()) {
        const index = 1 + (at % 3)
        const given = changed(partials, { [index]: { signature } })
        await expectRejected(given, [index])
        await expectRejected(withoutKeys(given), [index])
        const tooFew = aggregate(given.filter((partial) => partial.index !== 1 + (index % 3)))
        await expect(tooFew).rejects.toMatchObject({
          code: 'NO_QUORUM',
          message: expect.stringContaining(`bad: ${index}.`),
        })
      }
    })

    it('never take on the part of a partial that lies outside the subgroup', async () => {
      const { bls, secretKey, partials, aggregate } = await deal(options, 2, 3)
      const given = changed(partials, { 2: { signature: outsideSubgroup(signatureGroup, partials[1].signature) } })
      expect((await aggregate(given)).signature).toEqual(bls.sign(secretKey, message))
    })

    it('find several bad partials with no keys', async () => {
      const { partials, wrong, expectRejected } = await deal(options, 4, 7)
      await expectRejected(withoutKeys(changed(partials, { 1: wrong(), 4: wrong(), 7: wrong() })), [1, 4, 7])
    })

    it('are not misled by false keys', async () => {
      const { partials, forge, wrong, falseKey, expectRejected } = await deal(options, 3, 6)
      await expectRejected(changed(partials, { 1: falseKey(), 2: { publicKey: new Uint8Array(5) } }), [])
      // A key that vouches for a bad signature.
      await expectRejected(changed(partials, { 2: forge() }), [2])
      await expectRejected(changed(partials, { 2: forge(), 5: wrong() }), [2, 5])
      // A key that accuses a good one, whether or not that one is needed.
      await expectRejected(changed(partials, { 1: falseKey(), 3: wrong() }), [3])
      await expectRejected(changed(partials, { 1: falseKey(), 2: falseKey(), 3: wrong(), 4: wrong() }), [3, 4])
    })

    it('find many bad partials by their keys, and give up on as many without', async () => {
      const { partials, wrong, expectRejected, aggregate } = await deal(options, 40, 60)
      const bad = [1, 2, 3, 17, 18, 30, 31, 32, 33, 34, 45, 60]
      const given = changed(partials, Object.fromEntries(bad.map((index) => [index, wrong()])))
      await expectRejected(pack(given), bad)
      await expect(aggregate(withoutKeys(given))).rejects.toThrow(/give each its signer's publicKey/)
    })

    it('fail for another message or key', async () => {
      const { partials, forge, aggregate } = await deal(options, 2, 4)
      for (const more of [{ message: 'another' }, { publicKey: forge().publicKey }]) {
        await expect(aggregate(partials, more)).rejects.toThrow(withCode('NO_QUORUM'))
        await expect(aggregate(withoutKeys(partials), more)).rejects.toThrow(withCode('NO_QUORUM'))
      }
    })
  })

  it('take any distinct 32-bit integers as ids', async () => {
    const bls = await createBls({ engine })
    const random = seededRandom('sparse')
    const terms = [random.scalar(), random.scalar(), random.scalar()]
    const share = (index) => scalarBytes(terms.reduceRight((sum, term) => (sum * BigInt(index) + term) % ORDER))
    const shares = [2 ** 32 - 1, 7, 2 ** 31].map((index) => ({ index, secretKey: share(index) }))
    const input = {
      threshold: 3,
      publicKey: bls.publicKey(share(0)),
      message,
      partials: partialsOf(bls, shares, message),
    }
    expect((await bls.aggregate(input)).signature).toEqual(bls.sign(share(0), message))
  })

  it('are not fooled by two errors that cancel', async () => {
    const { partials, expectRejected } = await deal({ engine }, 2, 4)
    // The coefficients for ids 1 to 4 are 4, -6, 4 and -1, so opposite errors at 1 and 3 leave the plain sum right.
    const { Point } = bls12_381.G2
    const shifted = (at, error) => ({ signature: Point.fromBytes(partials[at].signature).add(error).toBytes() })
    await expectRejected(changed(partials, { 1: shifted(0, Point.BASE), 3: shifted(2, Point.BASE.negate()) }), [1, 3])
  })

  it('refuse bad input, and still work afterwards', async () => {
    const { bls, secretKey, partials, aggregate, expectRejected } = await deal({ engine }, 2, 3)
    const refuses = (code, given, more) => expect(aggregate(given, more)).rejects.toThrow(withCode(code))
    for (const index of [0, 2 ** 32, -1, 1.5, '1', 1n, NaN, undefined, 2]) {
      await refuses('INVALID_INPUT', changed(partials, { 1: { index } }))
    }
    const packed = pack(partials)
    const malformed = [
      undefined,
      'partials',
      [null, null],
      new Array(2),
      changed(partials, { 1: { signature: 'ab' } }),
      changed(partials, { 1: { publicKey: 'ab' } }),
      { ...packed, indexes: [1, 2, 3] },
      { ...packed, indexes: Uint32Array.of(0, 1, 2) },
      { ...packed, signatures: packed.signatures.subarray(1) },
      { ...packed, publicKeys: packed.signatures },
    ]
    for (const given of malformed) await refuses('INVALID_INPUT', given)
    const keys = [infinity('G1'), outsideSubgroup('G1', partials[0].publicKey), new Uint8Array(96), undefined]
    for (const publicKey of keys) await refuses('INVALID_INPUT', partials, { publicKey })
    for (const more of [{ message: 1 }, { size: 2 }, { workers: 1.5 }, { signal: {} }, { onProgress: 1 }]) {
      await refuses('INVALID_INPUT', partials, more)
    }
    for (const sharing of [
      { threshold: 1 },
      { threshold: 4 },
      { threshold: '2' },
      { size: 2 ** 32 },
      { size: Infinity },
    ]) {
      await refuses('INVALID_INPUT', partials, sharing)
      expect(() => bls.split(secretKey, { threshold: 2, size: 3, ...sharing })).toThrow(withCode('INVALID_INPUT'))
    }
    await refuses('NO_QUORUM', [])
    await refuses('NO_QUORUM', partials.slice(2))
    await refuses('NO_QUORUM', partials, { threshold: 2 ** 31, size: 2 ** 31 })
    await refuses('LIMIT_EXCEEDED', new Array(2 ** 32 - 1), { size: undefined })
    expect(() => bls.split(secretKey, { threshold: 2, size: 2 ** 31 })).toThrow(withCode('LIMIT_EXCEEDED'))
    await expect(bls.aggregate()).rejects.toThrow(withCode('INVALID_INPUT'))
    await expectRejected(partials, [])

    const roots = await deal({ engine, ids: 'roots' }, 2, 3)
    await expect(roots.aggregate(roots.partials, { size: undefined })).rejects.toThrow(withCode('INVALID_INPUT'))
    await expect(roots.aggregate(changed(roots.partials, { 1: { index: 4 } }))).rejects.toThrow(
      withCode('INVALID_INPUT'),
    )
  })
})

it('never blames a signer whose true key vouches for it, however others collude', async () => {
  const { bls, secretKey, shares, partials, aggregate } = await deal({}, 3, 4)
  // Signers 3 and 4 add x (x - 1), which leaves the key and signer 1 on a polynomial with them.
  const shifted = ({ index, secretKey }) => {
    const secret = Fr.add(bytesToNumberBE(secretKey), BigInt(index * (index - 1)))
    return [index, { signature: bls.sign(scalarBytes(secret), message) }]
  }
  const { signature, rejected } = await aggregate(changed(partials, Object.fromEntries(shares.slice(2).map(shifted))))
  expect(signature).toEqual(bls.sign(secretKey, message))
  expect(rejected).not.toContain(2)
})
