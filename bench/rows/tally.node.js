// Three holders take turns on one thread, so a time is the sum of all their work.
import { randomInt } from 'node:crypto'

import { Network } from '../../dist/network/network.js'
import { createTally } from '../../dist/tally/index.js'
import { createTestGroup } from '../../dist/testing/index.js'
import { duration } from '../lib/format.js'
import { median } from '../lib/statistics.js'

const table = 'tallies'

/** The time of a call, and the most bytes that any one holder sent and received in it. */
async function metered(call) {
  const { send } = Network.prototype
  const traffic = new Map()
  Network.prototype.send = function (to, topic, bytes) {
    for (const device of [this.id, to]) traffic.set(device, (traffic.get(device) ?? 0) + bytes.length)
    send.call(this, to, topic, bytes)
  }
  try {
    const start = performance.now()
    const result = await call()
    return { result, ms: performance.now() - start, bytes: Math.max(0, ...traffic.values()) }
  } finally {
    Network.prototype.send = send
  }
}

async function withGroup(engine, use) {
  const { members, close } = await createTestGroup({ threshold: 2, size: 3, device: { engine } })
  try {
    return await use(members[0])
  } finally {
    await close()
  }
}

const randomRow = (slots, max) => Array.from({ length: slots }, () => randomInt(max + 1))
const kilobytes = (bytes) => `${(bytes / 1000).toFixed(1)} kB`

const QUESTIONS = {
  shares: (tally, inputs) => tally.compute(inputs, (sums) => sums),
  exceeds: (tally, inputs) => tally.exceeds(inputs, tally.max),
  sum: (tally, inputs) => tally.sum(inputs),
}

/** Checked queries on two fresh inputs each. The sums lie in a range of 2^20. */
function queries(engine, { scheme, slots, question, rounds }) {
  return withGroup(engine, async (group) => {
    const max = 2 ** 19
    const tally = await createTally(group, { scheme, max })
    const runs = []
    while (runs.length < rounds) {
      const rows = [randomRow(slots, max), randomRow(slots, max)]
      const inputs = await Promise.all(rows.map((row) => tally.encrypt(row)))
      const run = await metered(() => QUESTIONS[question](tally, inputs))
      const sums = rows[0].map((value, slot) => value + rows[1][slot])
      const expected = question === 'exceeds' ? sums.map((sum) => sum > max) : sums
      if (run.result.join() !== expected.join()) throw new Error('An answer is wrong.')
      runs.push({ ms: run.ms / slots, bytes: run.bytes / slots })
    }
    return runs
  })
}

function queryRow(name, query, { paper, ms: mostMs, bytes: mostBytes } = {}) {
  return {
    name,
    table,
    goal: paper ? `under ${duration(mostMs)} and ${mostBytes / 1000} kB (the paper: ${paper})` : '',
    async measure({ engine }) {
      const runs = await queries(engine, query)
      const [ms, bytes] = [median(runs.map((run) => run.ms)), Math.max(...runs.map((run) => run.bytes))]
      const text = `${duration(ms)} (the first ${duration(runs[0].ms)}), ${kilobytes(bytes)}`
      return { text, met: paper && ms < mostMs && bytes < mostBytes }
    },
  }
}

const ELGAMAL = { scheme: 'elgamal', slots: 1, rounds: 5 }
const RING_LWE = { scheme: 'ring-lwe', slots: 2048, rounds: 3 }

function setUpRow(name, { scheme, slots }, paper) {
  return {
    name,
    table,
    goal: `a key in under ${paper / 5} s (the paper: ${paper} s)`,
    measure: ({ engine }) =>
      withGroup(engine, async (group) => {
        const { result: tally, ms } = await metered(() => createTally(group, { scheme, max: 1000 }))
        const runs = []
        while (runs.length < 25) {
          const row = randomRow(slots, tally.max)
          runs.push(await metered(() => tally.encrypt(row)))
        }
        const input = `${duration(median(runs.map((run) => run.ms)))} and ${kilobytes(runs[0].result.length)}`
        return { text: `a key ${duration(ms)}, an input ${input}`, met: ms < paper * 200 }
      }),
  }
}

const PAPER_ELGAMAL = { paper: '10 s, 30 MB', ms: 2000, bytes: 300_000 }
const PAPER_RING_LWE = { paper: '40 ms, 20 kB', ms: 8, bytes: 10_000 }

export default [
  queryRow('Tally, ElGamal: decrypt to shares in a range of 2^20', { ...ELGAMAL, question: 'shares' }, PAPER_ELGAMAL),
  queryRow('Tally, ElGamal: exceeds', { ...ELGAMAL, question: 'exceeds' }),
  queryRow('Tally, ElGamal: sum', { ...ELGAMAL, question: 'sum' }),
  queryRow(
    'Tally, Ring-LWE: decrypt to shares, for each of 2,048 values',
    { ...RING_LWE, question: 'shares' },
    PAPER_RING_LWE,
  ),
  queryRow('Tally, Ring-LWE: exceeds, for each of 2,048 values', { ...RING_LWE, question: 'exceeds' }),
  queryRow('Tally, Ring-LWE: exceeds, for 1 value', { ...RING_LWE, slots: 1, question: 'exceeds' }),
  setUpRow('Tally, ElGamal: making a key, and an input of 1 value', ELGAMAL, 10),
  setUpRow('Tally, Ring-LWE: making a key, and an input of 2,048 values', RING_LWE, 30),
]
