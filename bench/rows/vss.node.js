import { bls12_381 } from '@noble/curves/bls12-381.js'
import { bytesToHex, bytesToNumberBE, equalBytes, numberToBytesBE } from '@noble/curves/utils.js'

import { createBls } from '../../dist/bls/index.js'
import { insidesOf } from '../../dist/vss/engine.js'
import { generateKey, loadKzg, memoryChannels } from '../../dist/vss/index.js'
import { dealAndVerify, firstPlayer, ownParameters, timed } from '../lib/committees.js'
import { randomScalars, toMcl } from '../lib/curve.js'
import { drawFigure } from '../lib/figure.js'
import { duration, times } from '../lib/format.js'
import { inFreshProcess } from '../lib/fresh-process.js'
import { loadMcl, once } from '../lib/peers.js'
import { median } from '../lib/statistics.js'
import { FIXED_SCALAR, timingRow } from '../lib/timing.js'

const TABLE = 'committees'
const { Fr } = bls12_381.fields
const pieces = (list, length) =>
  Array.from({ length: list.length / length }, (_, at) => list.slice(at * length, (at + 1) * length))

/** kzg-wasm takes many seconds to load, so one load serves every row. Its copy of Ethereum's setup serves us too. */
const loadKzgWasm = once(async () => {
  const { loadKZG } = await import('kzg-wasm')
  const { default: hex } = await import('../node_modules/kzg-wasm/dist/esm/trustedSetup.js')
  const lists = ['g1_monomial', 'g1_lagrange', 'g2_monomial'].map((name) => [name, pieces(hex[name], 96 * name[1])])
  return { setup: Object.fromEntries(lists), ...(await timed(() => loadKZG())) }
})

/** The scalars of each MSM in an AMT dealing, with one for each pair of siblings as we have it. */
function dealingSums(terms, order) {
  const sums = [terms, terms.slice(1), terms.slice(terms.length / 2)]
  // A node holds the remainder modulo x^length - root^power.
  const root = Fr.pow(7n, (Fr.ORDER - 1n) / BigInt(order))
  const descend = (remainder, power) => {
    const [low, high] = pieces(remainder, remainder.length / 2)
    if (remainder.length < terms.length) sums.push(high)
    if (low.length === 1) return
    for (const half of [power / 2, (power + order) / 2]) {
      const constant = Fr.pow(root, BigInt(half))
      descend(
        low.map((term, at) => Fr.add(term, Fr.mul(constant, high[at]))),
        half,
      )
    }
  }
  for (let power = 0; power < order; power += terms.length) descend(terms, power)
  return sums
}

async function deal(kzg, proofs) {
  const player = firstPlayer(kzg, { proofs, dealer: 1 })
  return { player, ...(await player.deal()) }
}

/** Whether the last player accepts its share. */
async function isSound(kzg, { player, broadcast, direct }, proofs) {
  player.close()
  const last = firstPlayer(kzg, { proofs, dealer: 1, index: direct.length })
  await last.deal()
  const complaints = await last.verify({ broadcasts: [broadcast], direct: direct.slice(-1) })
  await last.answer(direct.map(() => complaints))
  return (await last.finish()).complaints.length === 0
}

const loading = (name, options) => ({
  name,
  table: TABLE,
  goal: 'at least 10x kzg-wasm',
  async measure({ engine }) {
    const { setup, ms: theirs } = await loadKzgWasm()
    const { output, ms } = await timed(() => loadKzg(setup, { engine, ...options }))
    if (output.source !== 'ethereum') throw new Error("The setup is not Ethereum's.")
    return { text: `${times(theirs / ms)} (${duration(ms)})`, met: theirs >= 10 * ms }
  },
})

export default [
  loading("KZG: load Ethereum's setup"),
  loading('KZG: load it as unknown, with every check', { allowUnknownSetup: true }),
  {
    name: 'KZG: commit to a blob, 2^12',
    target: 6,
    async setup({ engine }) {
      const { setup, output: theirs } = await loadKzgWasm()
      const kzg = await loadKzg(setup, { engine })
      return {
        input() {
          const blob = randomScalars(4096)
          return { blob, hex: `0x${bytesToHex(blob)}` }
        },
        ours: ({ blob }) => kzg.commitBlob(blob),
        peers: { 'kzg-wasm': ({ hex }) => theirs.blobToKZGCommitment(hex) },
        check: (_, ours, peers) => `0x${bytesToHex(ours)}` === peers['kzg-wasm'].toLowerCase(),
      }
    },
  },
  {
    name: 'VSS: AMT dealing, 512 of 1023',
    target: 4,
    async setup({ engine }) {
      const [{ file, kzg }, mcl] = [await ownParameters(512, engine), await loadMcl()]
      const bases = pieces(file.subarray(6, 6 + 512 * 48), 48).map((point) => toMcl(mcl.G1, point))
      const msm = (scalars) =>
        scalars.length === 1 ? mcl.mul(bases[0], scalars[0]) : mcl.mulVec(bases.slice(0, scalars.length), scalars)
      return {
        input() {
          const terms = randomScalars(512)
          const sums = dealingSums(pieces(terms, 32).map(bytesToNumberBE), 1024)
          return { terms, sums: sums.map((sum) => sum.map((scalar) => toMcl(mcl.Fr, numberToBytesBE(scalar, 32)))) }
        },
        // A dealer draws its own polynomial. So its shares are verified, and mcl's sums are compared with a tree of ours.
        ours: () => deal(kzg, 'amt'),
        peers: { 'mcl-wasm': ({ sums }) => sums.map(msm) },
        async check({ terms }, ours, { 'mcl-wasm': [commitment, , ...tree] }) {
          const openings = await kzg.openAtRoots(terms, { size: 1023 })
          const nodes = new Set(openings.flatMap(({ proof }) => pieces(bytesToHex(proof), 96)))
          const isOurTree = tree.length === nodes.size && tree.every((node) => nodes.has(bytesToHex(node.serialize())))
          return isOurTree && equalBytes(commitment.serialize(), await kzg.commit(terms)) && isSound(kzg, ours, 'amt')
        },
      }
    },
  },
  {
    name: 'VSS: AMT against eVSS dealing, 512 of 1023',
    table: TABLE,
    goal: 'at least 10x',
    async measure({ engine }) {
      const { kzg } = await ownParameters(512, engine)
      const ms = {}
      for (const proofs of ['amt', 'kzg']) {
        const dealing = await timed(() => deal(kzg, proofs))
        if (!(await isSound(kzg, dealing.output, proofs))) throw new Error('A dealing is wrong.')
        ms[proofs] = dealing.ms
      }
      return { text: `${times(ms.kzg / ms.amt)} (eVSS ${duration(ms.kzg)})`, met: ms.kzg >= 10 * ms.amt }
    },
  },
  {
    name: 'DKG: doubling n, worst step from 511 to 2047',
    table: TABLE,
    goal: 'at most 2.4x',
    async measure({ engine }) {
      const sizes = []
      for (const threshold of [256, 512, 1024]) sizes.push({ ...(await ownParameters(threshold, engine)), samples: [] })
      for (let round = 0; round < 3; round++) {
        for (const { kzg, samples } of sizes) {
          const { dealMs, verifyMs } = await dealAndVerify(kzg)
          samples.push(dealMs + verifyMs)
        }
      }
      const ms = sizes.map(({ samples }) => median(samples))
      const worst = Math.max(...ms.slice(1).map((next, at) => next / ms[at]))
      return { text: `${worst.toFixed(2)}x`, met: worst <= 2.4 }
    },
  },
  {
    name: 'DKG: one of 65,535 deals, verifies; memory; doubling',
    table: TABLE,
    goal: 'at most 1 GiB, 2.4x',
    slow: true,
    measure({ engine }) {
      const [half, { dealMs, verifyMs, kibibytes }] = [16384, 32768].map((threshold) =>
        inFreshProcess(
          engine,
          `import { dealAndVerify, ownParameters } from './bench/lib/committees.js'
          const times = await dealAndVerify((await ownParameters(${threshold})).kzg)
          console.log(JSON.stringify({ ...times, kibibytes: process.resourceUsage().maxRSS }))`,
        ),
      )
      const steps = [dealMs / half.dealMs, verifyMs / half.verifyMs]
      const doubling = steps.map((step) => `${step.toFixed(2)}x`).join(', ')
      const text = `${duration(dealMs)}, ${duration(verifyMs)}; ${Math.ceil(kibibytes / 1024)} MiB; ${doubling}`
      return { text, met: kibibytes <= 2 ** 20 && Math.max(...steps) <= 2.4 }
    },
  },
  {
    name: 'DKG: all of 255 players in one process',
    table: TABLE,
    goal: 'a key that signs',
    slow: true,
    async measure({ engine }) {
      const [{ kzg }, bls] = [await ownParameters(128, engine), await createBls({ engine, ids: 'roots' })]
      const [sharing, message] = [{ threshold: 128, size: 255 }, 'message']
      const { output: keys, ms } = await timed(() =>
        Promise.all(memoryChannels(sharing).map((c) => generateKey(kzg, c))),
      )
      const [{ publicKey, record }] = keys
      const partials = keys.map(({ share }) => ({ index: share.index, signature: bls.sign(share.secretKey, message) }))
      const { rejected } = await bls.aggregate({ ...sharing, publicKey, message, partials })
      const agree = keys.every((key) => equalBytes(key.record, record) && key.disqualified.length === 0)
      return { text: duration(ms), met: agree && rejected.length === 0 }
    },
  },
  {
    name: 'DKG: chart; eJF against AMT end to end, 512 of 1023',
    table: TABLE,
    goal: '',
    slow: true,
    async measure({ engine }) {
      const { svg, panels } = await drawFigure(engine)
      const at = (name) => panels.at(-1).lines[name].find(({ x }) => x === 9).y
      const [best, worst] = ['', ', worst case'].map((which) => times(at(`eJF-DKG${which}`) / at(`AMT DKG${which}`)))
      return { text: `${best}, worst case ${worst}`, charts: engine === 'fma' && { 'committees.svg': svg } }
    },
  },
  timingRow('KZG commitment', async ({ engine }) => {
    const { kzg } = await ownParameters(8, engine)
    const input = (fixed) =>
      Buffer.concat(pieces(randomScalars(8), 32).map((random) => (fixed ? FIXED_SCALAR : random)))
    // Only what runs without a pause can be timed, so this steps the engine's work itself.
    const run = (terms) => {
      const work = insidesOf(kzg).handle.commit(terms, false)
      while (work.step(0, 0) === 0);
      work.free()
    }
    return { input, run }
  }),
]
