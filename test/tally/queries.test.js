import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { createSensor, createTally, generateSigningKey } from 'quorate/tally'
import { createTestGroup } from 'quorate/testing'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'

import { closing } from '../helpers/devices.js'
import { rejects } from '../helpers/failure.js'
import { describeVectors } from '../helpers/vectors.js'
import { encryptAll, plainSums, SCHEMES } from './support.js'

const groups = {}
beforeAll(async () => {
  groups[3] = await createTestGroup({ threshold: 2, size: 3 })
  groups[5] = await createTestGroup({ threshold: 3, size: 5 })
})
afterAll(() => Promise.all(Object.values(groups).map((group) => group.close())))

describe.each(SCHEMES)('%s', (scheme) => {
  let tally
  const pair = () =>
    encryptAll(tally, [
      [7, 1],
      [493, 500],
    ])
  beforeAll(async () => {
    tally = await createTally(groups[3].members[0], { scheme, max: 1000 })
  })

  it('reveals sums, with progress that rises to 1', async () => {
    const seen = []
    expect(await tally.sum(await pair(), { onProgress: (fraction) => seen.push(fraction) })).toEqual([500, 501])
    expect(seen).toEqual([...new Set(seen)].sort((a, b) => a - b))
    expect(seen.at(-1)).toBe(1)
  })

  it('says whether sums are strictly greater, in calls that overlap', async () => {
    const ask = async (limit) => tally.exceeds(await pair(), limit)
    const answers = await Promise.all([ask(500), ask([499.5, 1e300])])
    expect(answers).toEqual([
      [false, true],
      [true, false],
    ])
  })

  it("computes the caller's own predicate", async () => {
    const answers = await tally.compute(await pair(), ([a, b]) => [
      a.minus(b).times(3),
      a.times(b).plus(1),
      a.equals(500).and(b.atLeast(a)),
      a.lessThan(500).or(b.atMost(500)),
    ])
    expect(answers).toEqual([-3, 250_501, 1, 0])
  })

  it('is the same tally on every member, and any of them can ask', async () => {
    const other = await createTally(groups[3].members[2], { scheme, max: 1000 })
    expect([other.id, other.publicKey]).toEqual([tally.id, tally.publicKey])
    const inputs = [await tally.encrypt(Uint16Array.of(1000)), await other.encrypt([0])]
    expect(await other.compute(inputs, ([sum]) => sum)).toBe(1000)
    await rejects(
      tally.compute(inputs, ([sum]) => sum),
      'INVALID_CIPHERTEXT',
      /used already/,
    )
  })

  it('takes inputs from a sensor between its enrolment and its revocation', async () => {
    const signingKey = generateSigningKey()
    const sensor = await createSensor({ publicKey: tally.publicKey, signingKey })
    expect((await createSensor({ publicKey: tally.publicKey, signingKey })).id).toBe(sensor.id)
    const inputs = await encryptAll(sensor, [[1], [2], [3], [4]])
    await expect(tally.sum(inputs.slice(0, 2))).rejects.toMatchObject({
      code: 'INVALID_CIPHERTEXT',
      devices: [sensor.id],
    })
    await tally.enrol(sensor)
    expect(await tally.sum(inputs.slice(0, 2))).toEqual([3])
    await tally.revoke([sensor.id])
    await rejects(tally.sum(inputs.slice(2)), 'INVALID_CIPHERTEXT', /revoked/)
  })

  it('refuses bad inputs by their index, and spends none of the good ones', async () => {
    const [a, b] = await pair()
    const unsigned = b.slice().fill(0, -64)
    await rejects(tally.sum([a, unsigned]), 'INVALID_CIPHERTEXT', /index 1.*did not sign/)
    await rejects(tally.sum([a, b, a]), 'INVALID_CIPHERTEXT', /index 2.*twice/)
    await rejects(tally.sum([a, await tally.encrypt([1])]), 'INVALID_INPUT', /index 1.*number of values/)
    await rejects(tally.sum([a, new Uint8Array()]), 'INVALID_CIPHERTEXT', /index 1/)
    await rejects(tally.sum([a.subarray(0, 9), b]), 'INVALID_CIPHERTEXT', /cut short/)
    await rejects(tally.sum([a, 'b']), 'INVALID_INPUT', /Uint8Array/)
    await rejects(tally.sum([a]), 'INVALID_INPUT', /minCount/)
    await rejects(tally.sum([]), 'INVALID_INPUT', /minCount/)
    await rejects(tally.sum(new Array(tally.maxCount + 1).fill(a)), 'LIMIT_EXCEEDED', /at most/)
    await rejects(tally.exceeds([a, b], [1]), 'INVALID_INPUT', /one limit or 2/)
    await rejects(tally.exceeds([a, b], NaN), 'INVALID_INPUT', /finite/)
    await rejects(
      tally.compute([a, b], ([x]) => x > 5),
      'INVALID_INPUT',
      /greaterThan/,
    )
    await rejects(
      tally.compute([a, b], ([x]) => x.not()),
      'INVALID_INPUT',
      /comparisons/,
    )
    await rejects(
      tally.compute([a, b], () => 5),
      'INVALID_INPUT',
      /shared values/,
    )
    await rejects(
      tally.compute([a, b], ([x]) => x.times(2 ** 45)),
      'LIMIT_EXCEEDED',
      /2\^50/,
    )
    await rejects(tally.sum([a, b], { signal: AbortSignal.abort() }), 'ABORTED')
    expect(await tally.sum([a, b])).toEqual([500, 501])
    await rejects(tally.sum([a, b]), 'INVALID_CIPHERTEXT', /used already/)
    await rejects(tally.exceeds([(await pair())[0], b], 1), 'INVALID_CIPHERTEXT', /index 1.*used already/)
  })

  it('encrypts only integers in range', async () => {
    for (const values of [[1001], [-1], [1.5], [NaN], ['1'], [1n], new Array(1), [], 7, '12']) {
      await rejects(tally.encrypt(values), 'INVALID_INPUT')
    }
    await rejects(tally.encrypt(new Array(tally.maxSlots + 1).fill(0)), 'LIMIT_EXCEEDED')
    const damaged = tally.publicKey.fill(1, 40, 44)
    await rejects(createSensor({ publicKey: damaged, signingKey: generateSigningKey() }), 'INVALID_INPUT', /damaged/)
  })
})

it('fills all 2,048 slots with the largest values', async () => {
  const tally = await createTally(groups[3].members[0], { scheme: 'ring-lwe', max: 2 ** 32 - 1 })
  const row = Array.from({ length: 2048 }, (_, slot) => [0, tally.max, slot * 2_000_003][slot % 3])
  const rows = new Array(tally.maxCount).fill(row)
  expect(await tally.sum(await encryptAll(tally, rows))).toEqual(plainSums(rows))
})

it('refuses bad settings, and a group with no honest majority, before it makes a key', async () => {
  const [group] = (await closing(createTestGroup({ threshold: 2, size: 2 }))).members
  await rejects(createTally(group, { scheme: 'elgamal', max: 9 }), 'NO_QUORUM', /takes 3 holders. This group has 2/)
  await rejects(createTally(group, { scheme: 'paillier', max: 9 }), 'INVALID_INPUT', /scheme/)
  await rejects(createTally(group, { scheme: 'elgamal' }), 'INVALID_INPUT', /max/)
  await rejects(createTally(group, { scheme: 'elgamal', max: 2 ** 26 }), 'LIMIT_EXCEEDED', /ring-lwe/)
  await rejects(createTally({}, { scheme: 'elgamal', max: 9 }), 'INVALID_INPUT', /Group/)
  expect(group.epoch).toBe(1)
})

describeVectors('sensor-occupancy', (directory) => {
  // Temperature, humidity, light, carbon dioxide and occupancy, each to the nearest unit.
  const readings = readFileSync(join(directory, 'datatraining.txt'), 'utf8')
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => [2, 3, 4, 5, 7].map((column) => Math.round(Number(line.split(',')[column]))))

  it.each([3, 5])('adds all the readings under Ring-LWE, with %i holders', async (size) => {
    const tally = await createTally(groups[size].members[1], { scheme: 'ring-lwe', max: 2100 })
    // An input holds an hour, so each slot adds one measure at one minute of every hour.
    const hours = Array.from({ length: Math.ceil(readings.length / 60) }, (_, hour) =>
      Object.assign(new Array(300).fill(0), readings.slice(60 * hour, 60 * hour + 60).flat()),
    )
    expect(await tally.sum(await encryptAll(tally, hours))).toEqual(plainSums(hours))
  })

  it.each([3, 5])('adds a reading of each day under ElGamal, with %i holders', async (size) => {
    const tally = await createTally(groups[size].members[1], { scheme: 'elgamal', max: 2100 })
    const days = readings.filter((_, minute) => minute % 1440 === 1080 + size)
    expect(await tally.sum(await encryptAll(tally, days))).toEqual(plainSums(days))
  })
})
