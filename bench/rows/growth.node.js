// What a device stores, at ten times the size, and ten times that. The features' rows cover what callers pass in.
import { randomBytes } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

import { generateKeyPair } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'

import { AuditLog } from '../../dist/audit/log.js'
import { verifyAuditLog } from '../../dist/index.js'
import { fileStorage } from '../../dist/node/index.js'
import { loadCore } from '../../dist/tally/core.js'
import { Shelf } from '../../dist/tally/shelf.js'
import { duration } from '../lib/format.js'
import { median } from '../lib/statistics.js'

const [RUNS, MOST_GROWTH, INPUTS_A_QUERY] = [5, 15, 1000]

/** `prepare` fills a fresh store, and gives the job to time. */
const growth = (name, sizes, prepare) => ({
  name: `Growth: ${name}, ${sizes.map((size) => size.toLocaleString('en')).join(' / ')}`,
  goal: `at most ${MOST_GROWTH}x a step`,
  slow: true,
  async measure() {
    const medians = []
    for (const size of sizes) {
      const folder = mkdtempSync(join(tmpdir(), 'quorate-bench-'))
      const store = await fileStorage(folder).open()
      try {
        const [job, times] = [await prepare(store, size), []]
        while (times.length < RUNS) {
          const started = performance.now()
          await job()
          times.push(performance.now() - started)
        }
        medians.push(median(times))
      } finally {
        await store.close()
        rmSync(folder, { recursive: true })
      }
    }
    const steps = medians.slice(1).map((ms, at) => ms / medians[at])
    const text = `${medians.map(duration).join(' / ')}: ${steps.map((step) => `${step.toFixed(1)}x`).join(', ')}`
    return { text, met: steps.every((step) => step <= MOST_GROWTH) }
  },
})

export default [
  growth('write and read a value, kB', [60, 600, 6000, 60_000], (store, size) => {
    const value = randomBytes(1000 * size)
    return () => store.set('value', value).then(() => store.get('value'))
  }),

  growth('export and verify the audit log, entries', [400, 4000, 40_000], async (store, size) => {
    const key = await generateKeyPair('Ed25519')
    const device = String(peerIdFromPrivateKey(key))
    const log = await AuditLog.open({ store, device, sign: (statement) => key.sign(statement) })
    for (let at = 1; at <= size; at++) {
      log.record({ id: `${at}`, group: 'g', from: device, operation: 'decrypt', items: [{ label: 'a' }] }, 'answered')
      if (at % 100 === 0) await log.flush()
    }
    return async () => verifyAuditLog(await log.export(), { device })
  }),

  growth("open a holder's record of tallies, inputs", [20_000, 200_000, 2_000_000], async (store, size) => {
    const [{ Register }, shelf] = [await loadCore(), await Shelf.open(store, '', () => undefined)]
    for (let at = 0; at < size; at += INPUTS_A_QUERY) {
      const [start, count] = [Buffer.of(1, 1, 0, 0, 0, 0), Buffer.from(Uint32Array.of(INPUTS_A_QUERY).buffer)]
      shelf.add(Buffer.concat([start, randomBytes(32), count, randomBytes(16 * INPUTS_A_QUERY)]))
    }
    await shelf.save()
    return async () => {
      const register = new Register()
      await Shelf.open(store, '', (record) => register.load(record))
      register.free()
    }
  }),
]
