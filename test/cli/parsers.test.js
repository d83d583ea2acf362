// Seeded damage to each file that the command parses. It is read rightly or refused with a reason, and never crashes.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

import { QuorateError } from 'quorate'
import { describe, expect, it } from 'vitest'

import { Failure } from '../../ts/cli/failure.js'
import { Home } from '../../ts/cli/home.js'
import { Logs } from '../../ts/cli/host/logs.js'
import { readPolicy } from '../../ts/cli/host/policy-file.js'
import { RowReader } from '../../ts/cli/rows/reader.js'
import { Joiner, packEntries, unpackEntries } from '../../ts/cli/rows/records.js'
import { TimeError, TimeReader } from '../../ts/cli/rows/times.js'
import { openKeystore } from '../../ts/keystore/eip2335.js'
import { hex, keystoreOf, publicKeyOf, secretKey } from '../helpers/keystore.js'
import { checkMutants, MUTATION_TIMEOUT } from '../helpers/mutations.js'
import { scratchDirectory } from '../helpers/scratch.js'

/** Some mutants must get each way, or the test shows nothing. */
async function survives(options, check) {
  const { accepted, refused } = await checkMutants(options, async (...args) => {
    try {
      await check(...args)
    } catch (error) {
      const isRefusal = (error instanceof Failure && error.code !== 'FAILED') || error instanceof TimeError
      throw isRefusal ? new QuorateError('INVALID_INPUT', error.message) : error
    }
  })
  expect(Math.min(accepted, refused)).toBeGreaterThan(0)
}

function rowsOf(bytes, size) {
  const reader = new RowReader('f', { time: ['when'] }, (failure) => {
    throw failure
  })
  const rows = []
  for (let at = 0; at < bytes.length; at += size) rows.push(...reader.push(Buffer.from(bytes.subarray(at, at + size))))
  return [...rows, ...reader.push()]
}

const recordsOf = (rows) => Array.from(unpackEntries(packEntries(rows)), ({ record }) => record)

function joined(records) {
  const joiner = new Joiner()
  for (const record of records) joiner.add(record)
  return joiner.take()
}

const FILES = [
  'when,v\n2025-03-31 14:00,1\n2025-03-31 15:00,"a ""b""\nc"\n\n2025-03-31 16:00,3',
  '\ufeffA title\r\n\r\nv;when\r\n°C;UTC\r\n1,5;31.03.2025 14:00\r\n2,5;31.03.2025 15:00\r\n',
  'sep=|\r"when"|"v"\r"1"|"1743429900"|1\r"2"|"1743429901"|2\r',
  '{"when":"2025-03-31T14:00:00Z","v":[1,NaN]}\n\n{"when":1743429900}\n',
].map((text) => Buffer.from(text))

describe('damaged input', { timeout: MUTATION_TIMEOUT }, () => {
  it('rows come back byte for byte, with the same times however they are cut', () =>
    survives({ seed: 'rows', samples: FILES, count: 600 }, (bytes) => {
      const rows = rowsOf(bytes, Infinity)
      const pieces = rowsOf(bytes, 5)
      expect(pieces.map(({ time }) => time)).toEqual(rows.map(({ time }) => time))
      for (const each of [rows, pieces])
        if (each.length > 0) expect(joined(recordsOf(each))).toEqual(Buffer.from(bytes))
    }))

  it("a row's record gives only bytes that it holds", () =>
    survives({ seed: 'records', samples: FILES.flatMap((file) => recordsOf(rowsOf(file, Infinity))) }, (record) => {
      expect(joined([record]).length).toBeLessThanOrEqual(record.length + 1)
    }))

  it('a time is a whole number of milliseconds', () => {
    const samples = [
      '2025-03-31T14:05:00.123+02:00',
      'March 31st, 2025 2:05 PM',
      '31.03.2025 14:05',
      '1743429900.5',
      '20250331T140500Z',
    ]
    return survives({ seed: 'times', samples }, (text) => {
      expect(new TimeReader({ zone: 'Europe/Berlin' }).read(text)).toSatisfy(Number.isSafeInteger)
    })
  })

  it('a policy allows only named devices', () => {
    const path = join(scratchDirectory(), 'policy.toml')
    const samples = [readFileSync(join(import.meta.dirname, '../../examples/gateway/policy.toml'))]
    return survives({ seed: 'policy', samples, count: 300 }, async (bytes) => {
      writeFileSync(path, bytes)
      const { decide } = await readPolicy(path)
      expect(decide({ operation: 'decrypt', from: 'another', items: [{ label: 'reports/1' }] })).not.toBe(true)
    })
  })

  it('settings have the right kinds', () => {
    const home = new Home(scratchDirectory())
    const samples = [Buffer.from('listen = ["/ip4/127.0.0.1/tcp/1"]\nhosts = "a"\npassphrase = true\nkey_file = "k"\n')]
    return survives({ seed: 'settings', samples, count: 300 }, async (bytes) => {
      writeFileSync(home.path('config.toml'), bytes)
      const { listen = [], hosts = [], passphrase = false } = await home.settings()
      expect([...listen, ...hosts].every((text) => typeof text === 'string') && typeof passphrase).toBe('boolean')
    })
  })

  it('the list of logs is whole or refused', () => {
    const home = new Home(scratchDirectory())
    const samples = [{ version: 1, logs: [{ group: 'g', name: 'n', directory: 'd', granularity: 1, resolution: 1 }] }]
    return survives({ seed: 'logs', samples, count: 300 }, (value) => {
      writeFileSync(home.path('logs.json'), JSON.stringify(value) ?? '')
      return new Logs(home).resume([{ id: 'another' }])
    })
  })

  it.each(['parsed', 'text'])('a keystore gives its own key or none: %s', (form) => {
    const samples = ['scrypt', 'pbkdf2'].map((kdf) =>
      form === 'text' ? JSON.stringify(keystoreOf(kdf)) : keystoreOf(kdf),
    )
    const [own, counter] = [publicKeyOf(secretKey), keystoreOf('scrypt').crypto.cipher.params.iv]
    const options = { publicKeyOf: (key) => (secretKey.equals(key) ? own : new Uint8Array(48)) }
    return survives({ seed: `keystore ${form}`, samples, count: 500 }, async (keystore) => {
      const opened = await openKeystore(keystore, 'secret', options)
      const { pubkey, crypto } = form === 'text' ? JSON.parse(keystore.trim()) : keystore
      // The standard's checksum leaves out the counter, so without `pubkey` this is a sound keystore of another key.
      if (!pubkey && crypto.cipher.params.iv !== counter) return
      expect(hex(opened)).toBe(hex(secretKey))
    })
  })
})
