import { equalBytes } from '@noble/curves/utils.js'

import { createTestGroup } from '../../dist/testing/index.js'
import { duration } from '../lib/format.js'
import { loadMcl } from '../lib/peers.js'
import { randomBytes } from '../lib/random.js'

const RECORDS = 128
const LEVELS = Math.log2(RECORDS) + 1

const randomRecords = (count) => Array.from({ length: count }, () => randomBytes(1024))
const same = (opened, records) =>
  opened.length === records.length && opened.every((bytes, at) => equalBytes(bytes, records[at]))

/** The group operations of HiSE's two local halves, from bytes to bytes. Ours also has the quorum's work. */
async function mclHise() {
  const mcl = await loadMcl()
  const [generator, key] = [mcl.hashAndMapToG2(randomBytes(32)), mcl.hashAndMapToG1(randomBytes(32))]
  const [base, lines] = [mcl.pairing(key, generator), new mcl.PrecomputedG2(generator)]
  return {
    encrypt(records) {
      const nodes = Array.from({ length: 2 * records.length - 1 }, () => mcl.hashAndMapToG1(randomBytes(40)))
      return records.map((_, leaf) => {
        const r = mcl.hashToFr(randomBytes(32))
        const path = Array.from({ length: LEVELS }, (_, height) =>
          mcl.mul(nodes[((records.length + leaf) >> height) - 1], r).serialize(),
        )
        return { r: mcl.mul(generator, r).serialize(), path, pad: mcl.pow(base, r).serialize() }
      })
    },
    decrypt: (leaves) =>
      leaves.map(({ r, path }) => {
        const [R, S] = [new mcl.G2(), new mcl.G1()]
        R.deserialize(r)
        S.deserialize(path.at(-1))
        return mcl.finalExp(mcl.precomputedMillerLoop2mixed(key, R, S, lines)).serialize()
      }),
  }
}

function comparison(operation) {
  return {
    name: `HiSE ${operation}, a record of ${RECORDS}`,
    target: 3,
    items: RECORDS,
    async setup({ engine }) {
      const { members, close } = await createTestGroup({ threshold: 2, size: 2, device: { engine, workers: 0 } })
      const peer = await mclHise()
      const encrypt = (records) => members[0].encryptBatch(records, { scheme: 'hise' })
      if (operation === 'encrypt') {
        const check = async (records, batch) =>
          same(await members[1].decryptBatch(batch, { start: 60, end: 70 }), records.slice(60, 70))
        return { input: () => randomRecords(RECORDS), ours: encrypt, peers: { 'mcl-wasm': peer.encrypt }, check, close }
      }
      const leaves = peer.encrypt(randomRecords(RECORDS))
      return {
        input: async (records = randomRecords(RECORDS)) => ({ records, batch: await encrypt(records) }),
        ours: ({ batch }) => members[1].decryptBatch(batch),
        peers: { 'mcl-wasm': () => peer.decrypt(leaves) },
        check: ({ records }, opened) => same(opened, records),
        close,
      }
    },
  }
}

/** Figures 4 and 5 of the HiSE paper, for 2 of 6: seconds to encrypt and to decrypt. */
const PAPER = { 1: [0.012, 0.02], 100: [0.563, 0.283], 10_000: [84.216, 26.79] }

function besideThePaper([count, [encrypting, decrypting]]) {
  return {
    name: `HiSE, 2 of 6, ${Number(count).toLocaleString('en')} of 1 KiB: encrypt, decrypt`,
    table: 'papers',
    goal: `the paper: ${duration(1000 * encrypting)}, ${duration(1000 * decrypting)}`,
    slow: count > 100,
    async measure({ engine }) {
      const { members, close } = await createTestGroup({ threshold: 2, size: 6, device: { engine, workers: 0 } })
      try {
        const texts = []
        for (const scheme of ['hise', 'key-tree']) {
          await members[1].decryptBatch(await members[0].encryptBatch(randomRecords(8), { scheme }))
          const [records, started] = [randomRecords(Number(count)), performance.now()]
          const batch = await members[0].encryptBatch(records, { scheme })
          const encrypted = performance.now()
          const opened = await members[1].decryptBatch(batch)
          texts.push(`${duration(encrypted - started)}, ${duration(performance.now() - encrypted)}`)
          if (!same(opened, records)) throw new Error('A batch is wrong.')
        }
        return { text: `${texts[0]}; as a key tree ${texts[1]}`, met: true }
      } finally {
        await close()
      }
    },
  }
}

export default [comparison('encrypt'), comparison('decrypt'), ...Object.entries(PAPER).map(besideThePaper)]
