import { randomBytes } from 'node:crypto'

import { createTestGroup } from 'quorate/testing'
import { afterAll, beforeAll, expect, it } from 'vitest'

import { text } from '../helpers/devices.js'
import { rejects } from '../helpers/failure.js'

const numbered = (count) => Array.from({ length: count }, (_, at) => (at % 7 === 3 ? '' : `record ${at}`))

const requests = []
let test, a, b
beforeAll(async () => {
  const approve = (request) => requests.push(request) > 0
  test = await createTestGroup({
    size: 2,
    device: (index) => ({ approve, engine: index === 1 ? 'integer' : undefined }),
  })
  ;[a, b] = test.members
})
afterAll(() => test.close())

it.each([
  ['key-tree', 1, 150],
  ['key-tree', 7, 500],
  ['atse', 1, 40],
  ['atse', 3, 40],
  ['hise', 1, 37],
  ['hise', 3, 40],
])('opens any range of a %s batch of granularity %i', async (scheme, granularity, count) => {
  const records = numbered(count)
  const batch = await a.encryptBatch(records, { scheme, granularity })
  expect(await b.inspect(batch)).toMatchObject({ scheme, granularity, count })
  for (const range of [
    {},
    { start: 1 },
    { end: 9 },
    { start: 5, end: count - 2 },
    { start: count - 1 },
    { start: 4, end: 4 },
  ]) {
    expect((await b.decryptBatch(batch, range)).map(text)).toEqual(records.slice(range.start, range.end))
  }
})

it('shows the policy the whole leaves that an answer opens', async () => {
  const batch = await b.encryptBatch(numbered(30), { granularity: 8, label: 'boiler' })
  expect(await a.decryptBatch(batch, { start: 9, end: 10 })).toHaveLength(1)
  expect(requests.at(-1)).toMatchObject({
    operation: 'decrypt',
    from: test.devices[0].id,
    items: [{ label: 'boiler', author: test.devices[1].id, range: { start: 8, end: 16 } }],
  })
})

it('round-trips no records, empty records and a 64 MiB one', async () => {
  expect(await b.decryptBatch(await a.encryptBatch([]))).toEqual([])
  const empty = await b.decryptBatch(await a.encryptBatch(new Array(5000).fill(''), { granularity: 1000 }))
  expect(empty.map(text)).toEqual(new Array(5000).fill(''))
  const large = randomBytes(64 * 2 ** 20)
  const [opened] = await b.decryptBatch(await a.encryptBatch(['a', large, 'z']), { start: 1, end: 2 })
  expect(large.equals(opened)).toBe(true)
})

it('costs at most 128 bytes a record, with workers or without', async () => {
  const records = new Array(600).fill('0123456789')
  const fractions = []
  const batch = await a.encryptBatch(records, { onProgress: (fraction) => fractions.push(fraction) })
  expect(batch.length / records.length - 10).toBeLessThan(128)
  expect(fractions).toEqual(fractions.toSorted((x, y) => x - y))
  expect(fractions.at(-1)).toBe(1)
  expect((await b.decryptBatch(batch)).map(text)).toEqual(records)
})

it('loses only the damaged part of a batch', async () => {
  const batch = await a.encryptBatch(numbered(20))
  batch[batch.length - 1] ^= 1
  await rejects(b.decryptBatch(batch), 'INVALID_CIPHERTEXT', /damaged/)
  expect((await b.decryptBatch(batch, { end: 19 })).map(text)).toEqual(numbered(19))
})

it('can be cancelled part of the way', async () => {
  const controller = new AbortController()
  const onProgress = (fraction) => fraction > 0.06 && controller.abort()
  await rejects(a.encryptBatch(numbered(20_000), { signal: controller.signal, onProgress }), 'ABORTED')
})

it('names bad input, and works on', async () => {
  const batch = await a.encryptBatch(numbered(5), { label: 'x' })
  for (const range of [
    { start: -1 },
    { start: 1.5 },
    { end: 6 },
    { start: 3, end: 2 },
    { start: '1' },
    { end: 2 ** 32 },
  ]) {
    await rejects(b.decryptBatch(batch, range), 'INVALID_INPUT')
  }
  for (const options of [
    { granularity: 0 },
    { granularity: 2 ** 32 - 1 },
    { scheme: 'dise' },
    { associatedData: 'x' },
  ]) {
    await rejects(a.encryptBatch(['x'], options), 'INVALID_INPUT')
  }
  await rejects(a.encryptBatch('not a list'), 'INVALID_INPUT', /array/)
  await rejects(a.encryptBatch(['x', undefined]), 'INVALID_INPUT', /Record 1/)
  await rejects(b.decryptBatch(batch.subarray(0, -1)), 'INVALID_CIPHERTEXT', /cut short/)
  await rejects(b.decryptBatch(batch, { label: 'y' }), 'INVALID_CIPHERTEXT', /label/)
  await rejects(b.decrypt(batch), 'INVALID_CIPHERTEXT', /decryptBatch/)
  await rejects(b.decryptBatch(await a.encrypt('x')), 'INVALID_CIPHERTEXT', /single message/)
  expect(await b.decryptBatch(batch)).toHaveLength(5)
})
