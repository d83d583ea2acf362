import { concatBytes } from '@noble/hashes/utils.js'
import { contribute, loadKzg, startCeremony, verifyCeremony } from 'quorate/vss'
import { beforeAll, describe, expect, it } from 'vitest'

import { failure } from '../helpers/failure.js'
import {
  ceremonyFile,
  ceremonyKzg,
  evaluate,
  Fr,
  G1,
  knownSetup,
  range,
  scalars,
  STRAY_POINT,
  toBytes,
} from './support.js'

const [tau, z, ...terms] = scalars(10, 'kzg')
const setup = knownSetup(tau, 8)
const coefficients = terms.map(toBytes)
const inG1 = (scalar) =>
  scalar === 0n ? Uint8Array.of(0xc0, ...new Uint8Array(47)) : G1.BASE.multiply(scalar).toBytes()
const loadKnown = (json = setup, options) => loadKzg(json, { allowUnknownSetup: true, ...options })

describe.each(['fma', 'integer'])('KZG in the %s build', (engine) => {
  let kzg, commitment
  beforeAll(async () => {
    kzg = await loadKnown(setup, { engine })
    commitment = await kzg.commit(coefficients)
  })

  it('commits to the value at the trapdoor', async () => {
    for (const polynomial of [terms, [0n], [0n, 0n, 1n], [Fr.ORDER - 1n, 1n, 0n]]) {
      const [list, expected] = [polynomial.map(toBytes), inG1(evaluate(polynomial, tau))]
      expect(await kzg.commit(list)).toEqual(expected)
      expect(await kzg.commit(concatBytes(...list), { variableTime: true })).toEqual(expected)
    }
  })

  it('opens at a point', async () => {
    const y = evaluate(terms, z)
    const opened = await kzg.open(coefficients, toBytes(z))
    expect(opened).toEqual({ y: toBytes(y), proof: inG1(Fr.div(Fr.sub(evaluate(terms, tau), y), Fr.sub(tau, z))) })
    expect(kzg.verify({ commitment, z: toBytes(z), ...opened })).toBe(true)
    expect(kzg.verify({ commitment, z: toBytes(z + 1n), ...opened })).toBe(false)
  })

  it.each([
    [1, 8],
    [3, 8],
    [7, 8],
    [3, 3],
    [5, 2],
  ])('opens %i points of %i terms at once', async (count, length) => {
    const [xs, polynomial] = [scalars(count, 'points'), terms.slice(0, length)]
    const claim = { commitment: await kzg.commit(polynomial.map(toBytes)), points: xs.map(toBytes) }
    const { values, proof } = await kzg.openBatch(polynomial.map(toBytes), claim.points)
    expect(values).toEqual(xs.map((x) => toBytes(evaluate(polynomial, x))))
    expect(kzg.verifyBatch({ ...claim, values, proof })).toBe(true)
    expect(kzg.verifyBatch({ ...claim, values: values.with(-1, toBytes(1n)), proof })).toBe(false)
  })

  it.each(['amt', 'kzg'])('proves every root with %s proofs, which add up', async (proofs) => {
    const size = 11
    const other = scalars(3, 'other')
    const [first, second] = await Promise.all(
      [terms, other].map((f) => kzg.openAtRoots(f.map(toBytes), { size, proofs })),
    )
    const root = Fr.pow(7n, (Fr.ORDER - 1n) / 16n)
    const valueAt = (f, index) => evaluate(f, Fr.pow(root, BigInt(index - 1)))
    expect(first.map(({ value }) => value)).toEqual(range(size, 1).map((index) => toBytes(valueAt(terms, index))))
    expect(first[0].proof).toHaveLength(proofs === 'amt' ? 3 * 48 : 48)

    const openings = first.map(({ index, proof }, at) => ({
      index,
      value: toBytes(Fr.add(valueAt(terms, index), valueAt(other, index))),
      proof: kzg.add(proof, second[at].proof),
    }))
    const sum = { commitment: kzg.add(commitment, await kzg.commit(other.map(toBytes))), size }
    expect(await kzg.verifyAtRoots({ ...sum, openings })).toEqual({ rejected: [] })
    const mixed = openings.with(2, first[2]).with(10, second[10])
    expect(await kzg.verifyAtRoots({ ...sum, openings: mixed })).toEqual({ rejected: [3, 11] })
  })
})

describe('bad input', () => {
  it('gets a QuorateError that names the cause', async () => {
    const kzg = await loadKnown()
    const commitment = await kzg.commit(coefficients)
    const claim = { commitment, z: toBytes(z), ...(await kzg.open(coefficients, toBytes(z))) }
    const [opening] = await kzg.openAtRoots(coefficients, { size: 8 })
    const verifyAll = (...openings) => kzg.verifyAtRoots({ commitment, size: 8, openings })
    const calls = [
      [() => kzg.commit([]), 'INVALID_INPUT', /no coefficients/],
      [() => kzg.commit([toBytes(Fr.ORDER)]), 'INVALID_INPUT', /below the group order/],
      [() => kzg.commit(new Uint8Array(33)), 'INVALID_INPUT', /32 big-endian/],
      [() => kzg.commit([1]), 'INVALID_INPUT', /coefficients\[0]/],
      [() => kzg.commit(new Uint8Array(9 * 32)), 'LIMIT_EXCEEDED', /at most 8/],
      [() => kzg.commit(coefficients, { vartime: true }), 'INVALID_INPUT', /not an option/],
      [() => kzg.commitBlob(new Uint8Array(131072)), 'LIMIT_EXCEEDED', /at most 8/],
      [() => kzg.verify({ ...claim, proof: STRAY_POINT }), 'INVALID_INPUT', /proof/],
      [() => kzg.verify({ ...claim, y: toBytes(Fr.ORDER) }), 'INVALID_INPUT', /^y must/],
      [() => kzg.verify(), 'INVALID_INPUT', /commitment/],
      [() => kzg.openBatch(coefficients, [claim.z, claim.z]), 'INVALID_INPUT', /distinct/],
      [
        () => kzg.verifyBatch({ ...claim, points: [claim.z, claim.y], values: [claim.y] }),
        'INVALID_INPUT',
        /each point/,
      ],
      [() => kzg.openAtRoots(coefficients, { size: 7 }), 'INVALID_INPUT', /at least/],
      [() => kzg.openAtRoots(coefficients, { size: 2 ** 32 + 8 }), 'LIMIT_EXCEEDED', /65536/],
      [() => verifyAll(opening, opening), 'INVALID_INPUT', /twice/],
      [() => verifyAll({ ...opening, index: 9 }), 'INVALID_INPUT', /from 1 to 8/],
      [() => verifyAll({ ...opening, proof: STRAY_POINT }), 'INVALID_INPUT', /index 1/],
      [
        () => verifyAll({ ...opening, proof: concatBytes(opening.proof, commitment) }),
        'INVALID_INPUT',
        /1 to 3 points/,
      ],
      [() => kzg.add(commitment, STRAY_POINT), 'INVALID_INPUT', /not a compressed point/],
    ]
    for (const [call, code, message] of calls) await expect(async () => call()).rejects.toEqual(failure(code, message))
  })
})

describe('a JSON setup', () => {
  it("must be Ethereum's, unless the caller vouches for it", async () => {
    await expect(loadKzg(setup)).rejects.toEqual(failure('INVALID_INPUT', /trapdoor/))
    await expect(loadKzg()).rejects.toEqual(failure('INVALID_INPUT', /trusted_setup/))
    expect((await loadKnown()).source).toBe('unknown')
  })

  it('is checked even then', async () => {
    const { g1_monomial: g1, g2_monomial: g2, g1_lagrange: lagrange } = setup
    const changes = [
      [{ g1_monomial: g1.with(7, g1[6]), g2_monomial: g2.slice(0, 2) }, /successive powers/],
      [{ g2_monomial: g2.with(5, g2[6]) }, /successive powers/],
      [{ g1_monomial: g1.slice(1), g2_monomial: g2.slice(0, 2) }, /successive powers/],
      [{ g1_lagrange: lagrange.toReversed() }, /Lagrange form/],
      [{ g1_monomial: g1.with(3, Buffer.from(STRAY_POINT).toString('hex')) }, /G1\[3]/],
      [{ g1_monomial: g1.with(3, '0x12') }, /g1_monomial\[3]/],
      [{ g1_monomial: [] }, /no more than/],
      [{ g2_monomial: undefined }, /g2_monomial must be an array/],
    ]
    for (const [change, message] of changes) {
      await expect(loadKnown({ ...setup, ...change })).rejects.toEqual(failure('INVALID_INPUT', message))
    }
  })
})

describe('a ceremony', () => {
  it('gives receipts, and parameters once two have contributed', async () => {
    const first = await contribute(await startCeremony({ powers: 5 }))
    await expect(loadKzg(first.file)).rejects.toEqual(failure('INVALID_INPUT', /one party knows/))
    const second = await contribute(first.file)
    const receipts = [first.receipt, second.receipt]
    expect(await verifyCeremony(second.file)).toEqual({ powers: 5, receipts })
    expect(await loadKzg(second.file)).toMatchObject({ source: 'ceremony', receipts, maxThreshold: { amt: 5, kzg: 5 } })
  })

  it('refuses a file that is damaged, too new or too large', async () => {
    const file = await ceremonyFile(4)
    for (const call of [contribute, verifyCeremony, loadKzg]) {
      await expect(call(file.with(-1, file.at(-1) ^ 1))).rejects.toEqual(failure('INVALID_INPUT', /Contribution 2/))
      await expect(call(file.subarray(0, 100))).rejects.toEqual(failure('INVALID_INPUT', /malformed/))
      await expect(call(file.with(5, 0xff))).rejects.toEqual(failure('INVALID_INPUT', /malformed/))
      await expect(call(file.with(0, 2))).rejects.toEqual(failure('UNSUPPORTED_VERSION'))
      await expect(call(new Uint8Array(2 ** 24))).rejects.toEqual(failure('LIMIT_EXCEEDED'))
    }
    await expect(startCeremony({ powers: 65537 })).rejects.toEqual(failure('LIMIT_EXCEEDED'))
  })

  it('serves more than the same powers do with only 65 in G2, as Ethereum has them', async () => {
    const file = Buffer.from(await ceremonyFile(130))
    const list = (start, count, length) =>
      range(count).map((at) => file.toString('hex', start + at * length, start + (at + 1) * length))
    const kzg = await loadKnown({ g1_monomial: list(6, 130, 48), g2_monomial: list(10 + 130 * 48, 65, 96) })
    expect([kzg.maxThreshold, kzg.maxBatch]).toEqual([{ amt: 128, kzg: 130 }, 64])
    const polynomial = scalars(129, 'long').map(toBytes)
    await expect(kzg.openAtRoots(polynomial, { size: 129 })).rejects.toEqual(failure('LIMIT_EXCEEDED', /128/))
    await expect(kzg.openBatch(polynomial, polynomial.slice(64))).rejects.toEqual(failure('LIMIT_EXCEEDED', /64/))
    expect((await loadKzg(file)).maxThreshold.amt).toBe(130)
  })

  it('serves thresholds past 128, in a call that yields, reports progress and can be aborted', async () => {
    const kzg = await ceremonyKzg(300)
    const [polynomial, size, fractions] = [scalars(300, 'long').map(toBytes), 600, []]
    let turns = 0
    const timer = setInterval(() => turns++, 1)
    const openings = await kzg.openAtRoots(polynomial, { size, onProgress: (fraction) => fractions.push(fraction) })
    clearInterval(timer)
    expect(turns).toBeGreaterThan(2)
    expect(fractions.length).toBeGreaterThan(10)
    expect(fractions).toEqual([...fractions.slice(0, -1).toSorted((a, b) => a - b), 1])
    expect(await kzg.verifyAtRoots({ commitment: await kzg.commit(polynomial), size, openings })).toEqual({
      rejected: [],
    })

    const controller = new AbortController()
    const options = { size, proofs: 'kzg', signal: controller.signal, onProgress: () => controller.abort() }
    await expect(kzg.openAtRoots(polynomial, options)).rejects.toEqual(failure('ABORTED'))
  })
})
