import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

import { openLog } from '../../dist/log/index.js'
import { fileStorage, plainFiles } from '../../dist/node/index.js'
import { createTestGroup } from '../../dist/testing/index.js'
import { duration, times } from '../lib/format.js'
import { loadMcl } from '../lib/peers.js'
import { randomBytes } from '../lib/random.js'
import { median } from '../lib/statistics.js'

const START = Date.UTC(2026, 0, 1)
const RECORD_BYTES = 100
/** How many appends are under way at once, and so share a write. */
const IN_FLIGHT = 4096

/** A 2-of-2 group in this thread, whose first device keeps everything on the disk. */
async function onDisk(engine) {
  const directory = mkdtempSync(join(tmpdir(), 'quorate-bench-'))
  const device = (index) => ({
    engine,
    workers: 0,
    ...(index === 0 && { storage: fileStorage(join(directory, 'device')) }),
  })
  const { members, close } = await createTestGroup({ threshold: 2, size: 2, device })
  const storage = plainFiles(join(directory, 'logs'))
  return {
    open: (name, member = 0) => openLog(members[member], { name, storage, granularity: 64 }),
    close: () => close().then(() => rmSync(directory, { recursive: true })),
  }
}

/** A thousand records a second, by their timestamps. Each starts with its number. */
async function ingest(log, first, count) {
  const record = randomBytes(RECORD_BYTES)
  const view = new DataView(record.buffer)
  for (let number = first; number < first + count;) {
    const appends = []
    for (; appends.length < IN_FLIGHT && number < first + count; number++) {
      view.setUint32(0, number)
      appends.push(log.append(record, new Date(START + number)))
    }
    await Promise.all(new Set(appends))
  }
  await log.seal()
}

async function holds(log, first, count) {
  let next = first
  for await (const { record } of log.read({ from: new Date(START + first), until: new Date(START + first + count) })) {
    if (new DataView(record.buffer).getUint32(0) !== next++) return false
  }
  return next === first + count
}

const ingestion = {
  name: 'Log ingest, 100 records, sealing and disk included',
  target: 1,
  integerTarget: 0,
  items: 655.36,
  peerItems: 100,
  async setup({ engine }) {
    const [disk, mcl, count] = [await onDisk(engine), await loadMcl(), 65_536]
    const log = await disk.open('ingest')
    const points = [mcl.hashAndMapToG1(randomBytes(32)), mcl.hashAndMapToG2(randomBytes(32))]
    let rounds = 0
    return {
      input: () => count * rounds++,
      ours: (first) => ingest(log, first, count),
      peers: { 'mcl-wasm, one pairing': () => Array.from({ length: 100 }, () => mcl.pairing(...points)) },
      check: (first) => holds(log, first, count),
      close: disk.close,
    }
  },
}

const windowReading = {
  name: 'Log read, 3,600 records of a million against 10,000',
  goal: 'at most 2x',
  slow: true,
  async measure({ engine }) {
    const [disk, sizes] = [await onDisk(engine), [10_000, 1_000_000]]
    try {
      for (const size of sizes) await ingest(await disk.open(`${size}`), 0, size)
      const samples = sizes.map(() => [])
      for (let round = 0; round < 21; round++) {
        for (const [at, size] of sizes.entries()) {
          const [first, started] = [Math.floor(Math.random() * (size - 3600)), performance.now()]
          if (!(await holds(await disk.open(`${size}`, 1), first, 3600))) throw new Error('A window is wrong.')
          samples[at].push(performance.now() - started)
        }
      }
      const [small, large] = samples.map(median)
      return {
        text: `${duration(large)} against ${duration(small)}, opening included: ${times(large / small)}`,
        met: large <= 2 * small,
      }
    } finally {
      await disk.close()
    }
  },
}

export default [ingestion, windowReading]
