import { equalBytes } from '@noble/curves/utils.js'

import { createTestGroup } from '../../dist/testing/index.js'
import { loadMcl, loadSodium } from '../lib/peers.js'
import { randomBytes } from '../lib/random.js'

const randomList = (count, bytes) => Array.from({ length: count }, () => randomBytes(bytes))
const sameLists = (ours, expected) =>
  ours.length === expected.length && ours.every((bytes, at) => equalBytes(bytes, expected[at]))

/** Both holders of a 2-of-2 group run in this thread, so that the time is all parties' work, libp2p's included. */
const twoOfTwo = (engine) => createTestGroup({ threshold: 2, size: 2, device: { engine, workers: 0 } })

function batchEncryption(name, scheme, target) {
  const items = 512
  return {
    name,
    target,
    items,
    async setup({ engine }) {
      const [{ members, close }, mcl] = [await twoOfTwo(engine), await loadMcl()]
      const lines = new mcl.PrecomputedG2(mcl.hashAndMapToG2(randomBytes(32)))
      const pad = (record) => mcl.finalExp(mcl.precomputedMillerLoop(mcl.hashAndMapToG1(record), lines))
      return {
        input: () => randomList(items, 100),
        ours: (records) => members[0].encryptBatch(records, { scheme }),
        peers: { 'mcl-wasm': (records) => records.map(pad) },
        async check(records, batch) {
          const range = scheme === 'atse' ? { start: 200, end: 216 } : {}
          return sameLists(await members[1].decryptBatch(batch, range), records.slice(range.start, range.end))
        },
        close: () => (lines.destroy(), close()),
      }
    },
  }
}

const rangeDecryption = {
  name: 'Key-tree decrypt, a record of an unaligned range of 4,000',
  target: 100,
  items: 4000,
  // The peer would take a quarter of a minute for a pairing a record, so it does a fortieth of them.
  peerItems: 100,
  async setup({ engine }) {
    const [{ members, close }, mcl] = [await twoOfTwo(engine), await loadMcl()]
    const records = randomList(5000, 100)
    const batch = await members[0].encryptBatch(records)
    const points = () => [mcl.hashAndMapToG1(randomBytes(32)), mcl.hashAndMapToG2(randomBytes(32))]
    return {
      input: () => ({ start: Math.floor(Math.random() * 500) * 2 + 1, points: points() }),
      ours: ({ start }) => members[1].decryptBatch(batch, { start, end: start + 4000 }),
      peers: { 'mcl-wasm': ({ points }) => Array.from({ length: 100 }, () => mcl.pairing(...points)) },
      check: ({ start }, opened) => sameLists(opened, records.slice(start, start + 4000)),
      close,
    }
  },
}

/** What one evaluation with an unbatched proof costs its two parties: 7 multiplications, 2 of the base, 2 hashes. */
async function unbatchedProofs() {
  const sodium = await loadSodium()
  const scalar = sodium.crypto_core_ristretto255_scalar_random()
  const proof = (seed) => {
    let [point] = [0, 1].map(() => sodium.crypto_core_ristretto255_from_hash(seed))
    for (let times = 0; times < 7; times++) point = sodium.crypto_scalarmult_ristretto255(scalar, point)
    return [point, ...[0, 1].map(() => sodium.crypto_scalarmult_ristretto255_base(scalar))]
  }
  return { libsodium: ({ messages }) => messages.map(proof) }
}

function manyMessages(operation) {
  const items = 1000
  return {
    name: `${operation}Many, a message of 1,000`,
    target: 2,
    items,
    async setup({ engine }) {
      const { members, close } = await twoOfTwo(engine)
      const [author, reader] = members
      const encrypting = {
        input: () => ({ messages: randomList(items, 64) }),
        ours: ({ messages }) => author.encryptMany(messages),
        check: async ({ messages }, sealed) => sameLists(await reader.decryptMany(sealed), messages),
      }
      const decrypting = {
        input: async (messages = randomList(items, 64)) => ({ messages, sealed: await author.encryptMany(messages) }),
        ours: ({ sealed }) => reader.decryptMany(sealed),
        check: ({ messages }, opened) => sameLists(opened, messages),
      }
      return { ...(operation === 'encrypt' ? encrypting : decrypting), peers: await unbatchedProofs(), close }
    },
  }
}

export default [
  batchEncryption('ATSE encrypt, a record', 'atse', 3),
  batchEncryption('Key-tree encrypt, a record', 'key-tree', 2.5),
  rangeDecryption,
  manyMessages('encrypt'),
  manyMessages('decrypt'),
]
