import { cpSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

import { memoryStorage } from 'quorate'
import { openLog } from 'quorate/log'
import { fileStorage, plainFiles } from 'quorate/node'
import { createTestDevice, createTestGroup } from 'quorate/testing'
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest'

import { closing, enrol, groupOf, text } from '../helpers/devices.js'
import { rejects } from '../helpers/failure.js'
import { scratchDirectory } from '../helpers/scratch.js'
import { appendSeconds, at, numbers, readAll } from './helpers.js'

let test, a, b
beforeAll(async () => {
  test = await createTestGroup({ size: 2 })
  ;[a, b] = test.members
})
afterAll(() => test.close())

const open = (group, storage, options) =>
  closing(openLog(group, { name: 'boiler', storage, granularity: 8, ...options }))
const file = (suffix) => `log.boiler.${suffix}`
const batchFile = (number) => file(`${String(number).padStart(8, '0')}.batch`)

/** A sealed log of the seconds from 0, ten to a batch. */
async function sealedLog(batches) {
  const storage = memoryStorage()
  const log = await open(a, storage, { batchRecords: 10, resolution: 10_000, granularity: 10 })
  await appendSeconds(log, 0, 10 * batches)
  await log.seal()
  return { log, files: storage.files }
}

describe('reading', () => {
  it('returns exactly a window, in the order appended, whatever the clock did', async () => {
    let seed = 1
    const random = (below) => (seed = (seed * 48_271) % 0x7fffffff) % below
    const entries = Array.from({ length: 400 }, (_, index) => ({
      record: index % 50 ? `${index}` : '',
      time: 40 * index - (random(4) ? 0 : 500 * random(20)),
    }))
    const storage = memoryStorage()
    const writer = await open(a, storage, { batchRecords: 90 })
    await Promise.all(entries.map(({ record, time }) => writer.append(record, at(time))))
    await writer.seal()

    const reader = await open(b, storage)
    for (const [from, until] of [
      [-1e6, 1e6],
      [0, 0],
      [40, 41],
      [1234, 9876],
      [-500, 1],
      [2e4, 3e4],
    ]) {
      const found = []
      for await (const { time, record } of reader.read({ from: at(from), until: at(until) }))
        found.push({ record: text(record), time: time - at(0) })
      expect(found).toEqual(entries.filter(({ time }) => from <= time && time < until))
    }
  })

  it('includes what its own writer has not sealed yet, and times before 1970', async () => {
    const log = await open(a, memoryStorage())
    expect(await readAll(log)).toEqual([])
    await Promise.all([log.append('now'), log.append('then', new Date(-1))])
    expect(await readAll(log)).toEqual(['now', 'then'])
    expect(await readAll(log, { until: new Date(0) })).toEqual(['then'])
  })

  it('touches only the batches that it needs, under one prompt', async () => {
    const { files } = await sealedLog(260)
    const get = vi.fn(files.get)
    const prompts = (await test.devices[0].exportAuditLog()).split('"decrypt"').length
    const reader = await open(b, { get, list: files.list })
    expect(await readAll(reader, { from: at(2545_000), until: at(2565_000) })).toEqual(numbers(2545, 2565))
    const read = get.mock.calls.flat().filter((name) => name.endsWith('.batch'))
    expect(read).toEqual([260, 254, 255, 256].map(batchFile))
    expect((await test.devices[0].exportAuditLog()).split('"decrypt"').length).toBe(prompts + 1)

    // The index only saves time.
    await Promise.all([files.delete(file('index')), files.delete(file('00000000.page'))])
    expect(await readAll(await open(b, files), { until: at(3000) })).toEqual(numbers(0, 3))
  })

  it('reads plain files that were copied elsewhere, and that hold no plaintext', async () => {
    const [home, copy] = [scratchDirectory(), scratchDirectory()]
    const log = await open(a, fileStorage(home), { name: '../Boiler ü' })
    await log.append('a plain reading')
    const contents = () =>
      readdirSync(join(home, 'files'))
        .map((name) => readFileSync(join(home, 'files', name), 'latin1'))
        .join()
    expect(contents()).not.toContain('plain')
    await log.seal()
    expect(contents()).not.toContain('plain')
    cpSync(join(home, 'files'), copy, { recursive: true })
    expect(readdirSync(copy).map((name) => name.split('.').at(-1))).toEqual(['batch', 'index', 'writer'])
    expect(await readAll(await open(b, plainFiles(copy), { name: '../Boiler ü', author: test.devices[0].id }))).toEqual(
      ['a plain reading'],
    )
    await rejects(
      readAll(await open(b, plainFiles(copy), { name: '../Boiler ü', author: test.devices[1].id })),
      'INVALID_CIPHERTEXT',
      /author/,
    )
  })
})

describe.each([true, false])('an untrusted store, with an index: %s', (hasIndex) => {
  const tamperings = {
    missing: (files) => files.delete(batchFile(1)),
    async reordered(files) {
      const [one, two] = [await files.get(batchFile(1)), await files.get(batchFile(2))]
      await Promise.all([files.put(batchFile(1), two), files.put(batchFile(2), one)])
    },
    replaced: async (files) => files.put(batchFile(1), await (await sealedLog(2)).files.get(batchFile(1))),
    async 'falsely signed'(files) {
      const batch = await files.get(batchFile(1))
      await files.put(batchFile(1), batch.with(250, batch[250] ^ 1))
    },
    async damaged(files) {
      const batch = await files.get(batchFile(1))
      await files.put(batchFile(1), batch.with(-1, batch.at(-1) ^ 1))
    },
  }

  it.each(Object.keys(tamperings))('cannot hide a %s batch', async (tampering) => {
    const { files } = await sealedLog(4)
    if (!hasIndex) await files.delete(file('index'))
    await tamperings[tampering](files)
    await rejects(readAll(await open(b, files)), 'INVALID_CIPHERTEXT')
  })
})

describe('writing', () => {
  it('seals by count and by age', async () => {
    const log = await open(a, memoryStorage(), { batchRecords: 5, batchAge: 200 })
    await appendSeconds(log, 0, 12)
    await vi.waitFor(async () => expect(await log.status()).toMatchObject({ batches: 3, unsealedBatches: 0 }), {
      timeout: 10_000,
    })
  })

  it('appends with no quorum, and catches up by itself after a restart', async () => {
    const [gateway, phone] = ['gateway', 'phone'].map((name) => ({
      storage: memoryStorage(),
      listen: [`/memory/log-${name}`],
      timeout: 200,
    }))
    const first = await groupOf(2, [gateway, phone])
    await first.devices[1].close()
    const log = await open(first.members[0], gateway.storage, { batchRecords: 4 })
    await appendSeconds(log, 0, 10)
    await rejects(log.seal(), 'NO_QUORUM')
    expect(await log.status()).toMatchObject({ batches: 0, unsealedBatches: 3, error: { code: 'NO_QUORUM' } })
    const last = log.append('10', at(10_000))
    await Promise.all([first.close(), last])
    await rejects(log.append('late'), 'CLOSED')

    const reopened = await open((await closing(createTestDevice(gateway))).groups[0], gateway.storage)
    const reader = await open((await closing(createTestDevice(phone))).groups[0], gateway.storage)
    await vi.waitFor(async () => expect((await reopened.status()).unsealedBatches).toBe(0), { timeout: 20_000 })
    expect(await readAll(reader)).toEqual(numbers(0, 11))
  })

  it('loses no acknowledged record, and repeats none, whichever write fails', async () => {
    for (let failing = 0, writes = Infinity; failing < writes; failing++) {
      const { files } = memoryStorage()
      let count = 0
      // A failed write may have been applied, or half applied.
      const flaky = (write) => async (name, bytes) => {
        const fails = count++ === failing
        if (!fails || failing % 2) await files[write](name, fails && write === 'append' ? bytes.subarray(0, 30) : bytes)
        if (fails) throw new Error('No space left')
      }
      const log = await open(
        a,
        { ...files, put: flaky('put'), append: flaky('append'), delete: flaky('delete') },
        { batchRecords: 2 },
      )
      const acknowledged = []
      for (const record of numbers(0, 3))
        await log.append(record).then(
          () => acknowledged.push(record),
          ({ code }) => expect(code).toBe('STORAGE'),
        )
      await log.seal().catch(() => log.seal())
      expect(await readAll(await open(b, files))).toEqual(acknowledged)
      writes = count
    }
  })

  it('refuses to go on from files that were cut off, and keeps its records', async () => {
    const { log, files } = await sealedLog(2)
    await log.close()
    const kept = await files.get(batchFile(1))
    await Promise.all([files.delete(batchFile(1)), files.delete(file('index'))])
    const reopened = await open(a, files)
    await appendSeconds(reopened, 20, 21)
    await rejects(reopened.seal(), 'STORAGE', /sealed 2 batches/)
    await files.put(batchFile(1), kept)
    expect(await readAll(reopened)).toEqual(numbers(0, 21))
  })

  it('names a damaged journal, and salvages it only when told to', async () => {
    const { files } = memoryStorage()
    const log = await open(a, files)
    await log.append('damaged')
    await log.append('whole')
    const journal = await files.get(file('00000000.journal'))
    await files.put(file('00000000.journal'), journal.with(30, journal[30] ^ 1))
    await rejects(log.seal(), 'STORAGE', /salvage/)
    await log.seal({ salvage: true })
    expect(await readAll(log)).toEqual(['whole'])
  })

  it('notices a journal that was cut short while the log was closed', async () => {
    const { files } = memoryStorage()
    const log = await open(a, files)
    for (const record of numbers(0, 3)) await log.append(record)
    await log.close()
    const journal = await files.get(file('00000000.journal'))
    await files.put(file('00000000.journal'), journal.subarray(0, journal.length / 3))
    const reopened = await open(a, files)
    await rejects(reopened.seal(), 'STORAGE', /salvage/)
    await files.put(file('00000000.journal'), journal)
    expect(await readAll(reopened)).toEqual(numbers(0, 3))
  })

  it('does not take a batch that appears from elsewhere for its own', async () => {
    const { files } = memoryStorage()
    const log = await open(a, files)
    await log.append('kept')
    await files.put(batchFile(0), await (await sealedLog(1)).files.get(batchFile(0)))
    await rejects(log.seal(), 'STORAGE', /sealed 0 batches/)
    await Promise.all([log.close(), files.delete(batchFile(0))])
    expect(await readAll(await open(a, files))).toEqual(['kept'])
  })

  it('has one writer, which two handles on its device share', async () => {
    const storage = memoryStorage()
    const [one, two, other] = [await open(a, storage), await open(a, storage), await open(b, storage)]
    await Promise.all([one.append('0'), two.append('1')])
    await rejects(other.append('2'), 'DENIED', /one writer/)
    expect(await readAll(two)).toEqual(['0', '1'])
  })

  it('takes a record of 4 MiB, and names bad input', async () => {
    const log = await open(a, memoryStorage())
    await Promise.all([log.append('small'), log.append('x'.repeat(4 * 2 ** 20))])
    await rejects(log.append(new Uint8Array(4 * 2 ** 20 + 1)), 'LIMIT_EXCEEDED')
    await rejects(log.append('x', new Date('nonsense')), 'INVALID_INPUT', /invalid Date/)
    await rejects(log.append('x', 1767225600), 'INVALID_INPUT', /Date/)
    await rejects(readAll(log, { from: at(1), until: at(0) }), 'INVALID_INPUT')
    for (const options of [{ name: '' }, { storage: '/logs' }, { granularity: 0 }, { key: 'missing' }])
      await rejects(open(a, memoryStorage(), options), 'INVALID_INPUT')
    expect((await readAll(log)).map(({ length }) => length)).toEqual([5, 4 * 2 ** 20])
  })
})

it('lets an analyst read one window that a write-only gateway sealed', async () => {
  const [group, storage] = [await groupOf(2, [{}, {}]), memoryStorage()]
  const [gateway, analyst] = [await enrol(group, 'writer'), await enrol(group, 'reader')]
  const written = await open(gateway.group, storage, { batchRecords: 25, resolution: 5000 })
  await appendSeconds(written, 0, 60)
  await written.seal()
  await rejects(readAll(written), 'DENIED', /writer/)

  const [owned, granted] = [await open(group.members[0], storage), await open(analyst.group, storage)]
  const window = { from: at(20_000), until: at(40_000) }
  const terms = { member: analyst.device, expires: new Date(Date.now() + 60_000) }
  await rejects(readAll(granted, window), 'DENIED')
  await rejects(owned.grant({ ...terms, ...window, from: at(21_000) }), 'INVALID_INPUT', /split a leaf.*5000 ms/)
  expect(await owned.grant({ ...terms, ...window })).toMatchObject({
    scope: 'log',
    author: gateway.device.id,
    window: { from: +window.from, until: +window.until },
  })

  expect(await readAll(granted, window)).toEqual(numbers(20, 40))
  expect(await readAll(granted, { from: at(21_500), until: at(23_000) })).toEqual(['22'])
  for (const outside of [{}, { ...window, from: at(19_000) }, { ...window, until: at(40_001) }])
    await rejects(readAll(granted, outside), 'DENIED')
  await rejects(granted.append('x'), 'DENIED')
})
