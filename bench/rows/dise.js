import { equalBytes } from '@noble/curves/utils.js'

import { createDise } from '../../dist/dise/index.js'
import { loadSodium } from '../lib/peers.js'
import { randomBytes } from '../lib/random.js'
import { timingRow } from '../lib/timing.js'

const packed = (count) => ({ bytes: randomBytes(32 * count), length: 32 })

async function quorumOf(dprf, threshold, size) {
  const dise = await createDise()
  return dise.deal({ threshold, size, dprf }).slice(0, threshold).map(dise.party)
}

/** All parties' work, in this thread. */
async function run(operation, [own, ...helpers], items) {
  const job = await own[operation](items, { helpers: helpers.map(({ index }) => index) })
  const answers = []
  for (const helper of helpers) answers.push(await helper.answer(job.request, { from: own.index, operation }))
  return job.finish(answers)
}

const symmetric = {
  name: 'Symmetric DiSE, 2 of 3, a packed 32-byte message',
  target: 1,
  items: 20_000,
  async setup() {
    const [quorum, sodium] = [await quorumOf('symmetric', 2, 3), await loadSodium()]
    const [key, nonce] = [randomBytes(32), randomBytes(12)]
    const seal = (message) => sodium.crypto_aead_chacha20poly1305_ietf_encrypt(message, null, null, nonce, key)
    return {
      input: (messages = packed(20_000)) => ({
        messages,
        list: Array.from({ length: 20_000 }, (_, at) => messages.bytes.subarray(32 * at, 32 * at + 32)),
      }),
      ours: ({ messages }) => run('encrypt', quorum, messages),
      peers: { 'libsodium, single key': ({ list }) => list.map(seal) },
      check: async ({ messages }, sealed) => equalBytes((await run('decrypt', quorum, sealed)).bytes, messages.bytes),
    }
  },
}

/** DiSE's Figure 9 up to 12 parties: t, n, and encryptions a second with its symmetric, DDH and two proven functions. */
const FIGURE_9 = [
  [2, 3, 1_100_413, 561, 239, 190],
  [2, 4, 1_113_090, 555, 235, 190],
  [2, 6, 1_095_770, 556, 232, 189],
  [3, 6, 510_152, 527, 146, 112],
  [4, 6, 1_033_592, 399, 101, 75],
  [2, 12, 1_058_574, 556, 235, 189],
  [4, 12, 656_728, 382, 99, 77],
  [6, 12, 198_020, 300, 64, 48],
  [8, 12, 438_957, 245, 47, 35],
  [10, 12, 727_273, 203, 37, 34],
]

const listed = (rates) => rates.map((rate) => Math.round(rate).toLocaleString('en')).join(' / ')

function besideThePaper([threshold, size, ...paper]) {
  return {
    name: `DiSE, ${threshold} of ${size}`,
    table: 'papers',
    goal: `the paper: ${listed(paper)}`,
    slow: true,
    async measure() {
      const rates = []
      for (const dprf of ['symmetric', 'ddh', 'equality', 'pedersen']) {
        const [quorum, count] = [await quorumOf(dprf, threshold, size), dprf === 'symmetric' ? 10_000 : 128]
        await run('encrypt', quorum, packed(count))
        const [messages, started] = [packed(count), performance.now()]
        const sealed = await run('encrypt', quorum, messages)
        rates.push((1000 * count) / (performance.now() - started))
        if (!equalBytes((await run('decrypt', quorum, sealed)).bytes, messages.bytes))
          throw new Error('A message is wrong.')
      }
      return { text: listed(rates), met: true }
    },
  }
}

/** A party's answer under one key, against the same under a new key each time. Each is loaded afresh. */
function answering(dprf) {
  return timingRow(`DiSE answer, ${dprf}`, async () => {
    const dise = await createDise()
    const deal = () => dise.deal({ threshold: 2, size: 2, dprf })
    const fixedShares = deal()
    return {
      async input(fixed) {
        const [own, helper] = [deal(), fixedShares][+fixed].map(dise.party)
        return { helper, request: (await own.encrypt([randomBytes(32)], { helpers: [2] })).request }
      },
      run: ({ helper, request }) => helper.answer(request, { from: 1, operation: 'encrypt' }),
    }
  })
}

export default [symmetric, ...FIGURE_9.map(besideThePaper), answering('pedersen')]
