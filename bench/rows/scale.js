import { createBls } from '../../dist/bls/index.js'
import { duration, times } from '../lib/format.js'
import { largeAggregations, watch } from '../lib/large.js'
import { randomBytes, randomSubset } from '../lib/random.js'
import { median } from '../lib/statistics.js'

const large = async (engine) => largeAggregations(await createBls({ engine, signatureGroup: 'G1', ids: 'roots' }))

/** The median time of each call, over rounds in which they take turns. */
async function alternate(calls, rounds) {
  const samples = calls.map(() => [])
  for (let round = 0; round < rounds; round++) {
    for (const [at, call] of calls.entries()) samples[at].push((await call()).ms)
  }
  return samples.map(median)
}

export default [
  {
    name: 'Aggregate 1024 with 1% bad, against clean',
    goal: 'at most 10x',
    async measure({ engine }) {
      const bls = await createBls({ engine, workers: 0 })
      const [threshold, size, message] = [1024, 2047, randomBytes(32)]
      const { publicKey, shares } = bls.split(bls.randomSecretKey(), { threshold, size })
      const partials = randomSubset(shares, threshold + 11).map(({ secretKey, ...share }) => ({
        ...share,
        signature: bls.sign(secretKey, message),
      }))
      const aggregate = (spoiled) => async () => {
        const given = randomSubset(partials, threshold + spoiled)
        const bad = new Set(randomSubset(given, spoiled))
        const spoil = (partial) => ({ ...partial, signature: bls.sign(bls.randomSecretKey(), message) })
        const input = { threshold, size, publicKey, message, partials: given.map((p) => (bad.has(p) ? spoil(p) : p)) }
        const timed = await watch(() => bls.aggregate(input))
        const { signature, rejected } = timed.output
        const named = rejected.length === spoiled && [...bad].every(({ index }) => rejected.includes(index))
        if (!named || !bls.verify(publicKey, message, signature)) throw new Error('The bad partials were not found.')
        return timed
      }
      const [clean, dirty] = await alternate([aggregate(0), aggregate(11)], 3)
      return { text: `${(dirty / clean).toFixed(1)}x (${duration(dirty)})`, met: dirty <= 10 * clean }
    },
  },
  {
    name: 'Two workers against none, aggregating 2^15',
    goal: 'at least 1.7x',
    async measure({ engine }) {
      const aggregate = await large(engine)
      await aggregate(2 ** 14, 2)
      const [alone, spread] = await alternate([() => aggregate(2 ** 15, 0), () => aggregate(2 ** 15, 2)], 3)
      return { text: `${times(alone / spread)} (${duration(spread)})`, met: alone >= 1.7 * spread }
    },
  },
  {
    name: 'Doubling t, worst step from 2^12 to 2^16',
    goal: 'at most 2.3x',
    async measure({ engine }) {
      const aggregate = await large(engine)
      const ms = await alternate(
        [12, 13, 14, 15, 16].map((log) => () => aggregate(2 ** log, 0)),
        3,
      )
      const worst = Math.max(...ms.slice(1).map((next, at) => next / ms[at]))
      return { text: `${worst.toFixed(2)}x`, met: worst <= 2.3 }
    },
  },
  {
    name: 'Aggregate 2^17 of 2^18 - 1, and longest stall',
    goal: 'stall at most 50 ms',
    async measure({ engine }) {
      const { ms, stallMs } = await (await large(engine))(2 ** 17, 0)
      return { text: `${duration(ms)}, ${duration(stallMs)}`, met: stallMs <= 50 }
    },
  },
]
