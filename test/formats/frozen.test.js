// What any release stored must open in every later one. See freeze.js.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

import { verifyAuditLog } from 'quorate'
import { createDise } from 'quorate/dise'
import { openLog } from 'quorate/log'
import { fileStorage } from 'quorate/node'
import { createTestDevice } from 'quorate/testing'
import { verify } from 'quorate/verify'
import { describe, expect, it } from 'vitest'

import { closing, text } from '../helpers/devices.js'
import { rejects } from '../helpers/failure.js'
import { scratchDirectory } from '../helpers/scratch.js'
import { readAll } from '../log/helpers.js'
import { DEVICES, LOG, MESSAGE, OPTIONS, RECORDS } from './contents.js'
import * as reader from './reader.js'

const bytesOf = (base64) => new Uint8Array(Buffer.from(base64, 'base64'))
const flipped = (bytes, at) => bytes.with(at, bytes.at(at) ^ 1)
const BATCHES = ['key-tree', 'atse', 'hise']

/** Opens each kind of ciphertext, to text. */
const openers = (group) => ({
  message: async (bytes) => text(await group.decrypt(bytes, OPTIONS)),
  stream: (bytes) => new Response(new Blob([bytes]).stream().pipeThrough(group.decryptStream(OPTIONS))).text(),
  ...Object.fromEntries(
    BATCHES.map((scheme) => [scheme, async (bytes) => (await group.decryptBatch(bytes)).map(text)]),
  ),
})

describe.each(readdirSync(join(import.meta.dirname, 'frozen')))('%s', (name) => {
  const frozen = JSON.parse(readFileSync(join(import.meta.dirname, 'frozen', name), 'utf8'))
  const ciphertexts = Object.fromEntries(
    Object.entries(frozen.ciphertexts).map(([kind, base64]) => [kind, bytesOf(base64)]),
  )
  const backup = bytesOf(frozen.backup)

  function thaw(change = (_, bytes) => bytes) {
    const directory = scratchDirectory()
    for (const [path, base64] of Object.entries(frozen.files)) {
      const bytes = change(path, bytesOf(base64))
      mkdirSync(dirname(join(directory, path)), { recursive: true })
      if (bytes !== undefined) writeFileSync(join(directory, path), bytes)
    }
    return DEVICES.map(({ name, listen, protection }) => ({
      listen,
      storage: fileStorage(join(directory, name), protection),
    }))
  }

  async function expectEverythingOpens(group) {
    for (const [kind, open] of Object.entries(openers(group))) {
      expect(await open(ciphertexts[kind])).toEqual(BATCHES.includes(kind) ? RECORDS : MESSAGE)
    }
    expect(await group.sign(MESSAGE)).toEqual(bytesOf(frozen.signature))
    expect(verify(group.publicKey(), MESSAGE, bytesOf(frozen.signature))).toBe(true)
  }

  it('opens from stored devices, with their log, journal, grant and audit log', async () => {
    const options = thaw()
    const [gateway, laptop, analyst] = await Promise.all(options.map((each) => closing(createTestDevice(each))))
    await expectEverythingOpens(laptop.groups[0])

    const [own, granted] = await Promise.all(
      [gateway, analyst].map(({ groups }) => closing(openLog(groups[0], { ...LOG, storage: options[0].storage }))),
    )
    expect(await readAll(granted, { from: new Date(2000), until: new Date(4000) })).toEqual(RECORDS.slice(4, 8))
    await own.seal()
    expect(await readAll(own)).toEqual(RECORDS)

    const [before, now] = [frozen.auditLog, await laptop.exportAuditLog()].map(
      (log) => verifyAuditLog(log, { device: laptop.id }).entries,
    )
    expect(now.slice(0, before.length)).toEqual(before)
    await gateway.groups[0].refresh()
  })

  it('opens from the backup, and refuses every damaged form', async () => {
    const [first, second] = [await closing(createTestDevice()), await closing(createTestDevice())]
    await second.join((await first.invite()).code)
    const restore = (bytes) =>
      first.restoreGroup({ backup: bytes, phrase: frozen.phrase, threshold: 2, members: [second] })
    await rejects(restore(backup.with(14, 2)), 'UNSUPPORTED_VERSION', /upgrade/i)
    await rejects(restore(flipped(backup, 0)), 'INVALID_INPUT')
    for (const bad of [flipped(backup, 20), flipped(backup, -1), backup.subarray(0, -1)])
      await rejects(restore(bad), 'INVALID_CIPHERTEXT')

    const group = await restore(backup)
    await expectEverythingOpens(group)
    for (const [kind, open] of Object.entries(openers(group))) {
      const bytes = ciphertexts[kind]
      await rejects(open(bytes.with(3, 2)), 'INVALID_CIPHERTEXT', /upgrade/)
      const flips = Array.from({ length: 24 }, (_, step) =>
        flipped(bytes, Math.floor((step * (bytes.length - 1)) / 23)),
      )
      for (const bad of [...flips, bytes.subarray(0, -1), bytes.subarray(0, 100), Uint8Array.of(...bytes, 0)])
        await rejects(open(bad), 'INVALID_CIPHERTEXT')
    }
  })

  it('refuses a storage that lacks any one file', async () => {
    for (const lost of Object.keys(frozen.files).filter((path) => dirname(path) === 'gateway')) {
      await rejects(createTestDevice(thaw((path, bytes) => (path === lost ? undefined : bytes))[0]), 'STORAGE')
    }
  })

  it('opens with a reader written from the specification', () => {
    const keys = reader.keysOf(backup, frozen.phrase)
    expect(text(reader.openMessage(ciphertexts.message, keys, OPTIONS.associatedData))).toBe(MESSAGE)
    expect(text(reader.openStream(ciphertexts.stream, keys, OPTIONS.associatedData))).toBe(MESSAGE)
    expect(reader.openLeaves(ciphertexts['key-tree'], keys, 0).map(text)).toEqual(RECORDS)
    expect(reader.openLeaves(ciphertexts['key-tree'], keys, 6).map(text)).toEqual(RECORDS.slice(12))
    for (const scheme of BATCHES)
      expect(reader.openLeaves(ciphertexts[scheme], keys, 2, 4).map(text)).toEqual(RECORDS.slice(4, 8))
    const entries = reader.openLogBatch(bytesOf(frozen.files['gateway/files/log.boiler.00000001.batch']), keys)
    expect(entries.map(({ time, record }) => [time, text(record)])).toEqual(
      RECORDS.map((record, at) => [500 * at, record]).slice(8, 16),
    )
  })

  it.each(Object.keys(frozen.primitives))('opens the %s ciphertext of quorate/dise', async (dprf) => {
    const { shares, ciphertext } = frozen.primitives[dprf]
    const [, helper, own] = shares.map(bytesOf).map((await createDise()).party)
    const job = await own.decrypt([bytesOf(ciphertext)], { helpers: [2], associatedData: OPTIONS.associatedData })
    expect((await job.finish([await helper.answer(job.request, { from: 3, operation: 'decrypt' })])).map(text)).toEqual(
      [MESSAGE],
    )
  })
})
