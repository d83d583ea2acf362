// All three parties run in this thread, as real devices over libp2p's memory transport with Noise.
import { createCipheriv, createHash } from 'node:crypto'

import { Group } from '../../dist/device/group.js'
import { aesCircuit, compute, createCredentialKey, serveCredentials, sha256Circuit } from '../../dist/garbled/index.js'
import { createTestGroup } from '../../dist/testing/index.js'
import { duration } from '../lib/format.js'
import { randomBytes } from '../lib/random.js'
import { median } from '../lib/statistics.js'

const WARM_UP_RUNS = 20

const aes = (key, block) => createCipheriv('aes-128-ecb', key, null).update(block)
const kilobytes = (bytes) => `${Math.ceil(bytes / 1000)} kB`

/** The first party gives input 0, and the second any input 1. The third evaluates. */
const JOBS = {
  aes: {
    build: () => aesCircuit(128),
    input: () => [randomBytes(16), randomBytes(16)],
    answer: (values) => aes(...values),
  },
  sha256: {
    build: () => sha256Circuit(55),
    input: () => [randomBytes(55)],
    answer: ([message]) => createHash('sha256').update(message).digest(),
  },
}

/** A group, and the bytes of every frame that its devices have sent each other. */
async function meteredGroup() {
  const group = { ...(await createTestGroup()), sent: 0 }
  for (const { link } of group.members.map(Group.sessionOf)) {
    const send = link.send.bind(link)
    link.send = (to, topic, bytes) => {
      group.sent += topic.length + bytes.length
      send(to, topic, bytes)
    }
  }
  return group
}

async function warmedUp(job) {
  const [group, circuit] = [await meteredGroup(), await job.build()]
  const options = { id: 'bench', circuit, evaluator: group.devices[2] }
  const ours = async (values) => {
    const calls = group.members.map((member, at) => compute(member, { ...options, inputs: { [at]: values[at] } }))
    return (await Promise.all(calls)).flat()
  }
  for (let run = 0; run < WARM_UP_RUNS; run++) await ours(job.input())
  return { group, circuit, ours }
}

/** emp-wasm on the same gates. Its messages go through plain queues, with no encryption. */
async function empRunner(circuit) {
  const { BufferQueue, secureMPC } = await import('emp-wasm')
  const [counts, , , ...gates] = circuit.toBristol().split('\n')
  const [first, second = 0] = circuit.inputs
  const text = [counts, `${first} ${second} ${circuit.outputs[0]}`, ...gates].join('\n')
  const toBits = (bytes = []) =>
    Uint8Array.from([...bytes].reverse().flatMap((byte) => [0, 1, 2, 3, 4, 5, 6, 7].map((bit) => (byte >> bit) & 1)))
  const fromBits = (bits) =>
    new Uint8Array(bits.length / 8)
      .map((_, at) => bits.subarray(8 * at, 8 * at + 8).reduceRight((byte, bit) => 2 * byte + bit))
      .reverse()

  return (values) => {
    const queues = {}
    const queue = (...route) => (queues[route.join()] ??= new BufferQueue())
    const runs = [0, 1, 2].map((party) => {
      const io = {
        send: (to, channel, data) => queue(party, to, channel).push(data),
        recv: (from, channel, least, most) => queue(from, party, channel).pop(least, most),
      }
      const inputs = { inputBits: toBits(values[party]), inputBitsPerParty: [first, second, 0] }
      return secureMPC({ party, size: 3, circuit: text, io, ...inputs }).then(fromBits)
    })
    return Promise.all(runs)
  }
}

function againstEmp(name, job, slow) {
  return {
    name: `Garbled ${name}, three parties`,
    target: 100,
    integerTarget: 100,
    slow,
    async setup() {
      const { group, circuit, ours } = await warmedUp(job)
      const check = (values, own, peers) =>
        [own, ...Object.values(peers)].flat().every((output) => job.answer(values).equals(output))
      const peers = { 'emp-wasm (2 cheats, not 1)': await empRunner(circuit) }
      return { input: job.input, ours, peers, check, close: group.close }
    },
  }
}

/** The median time and traffic of each phase, over rounds of them all. */
async function measurePhases(group, seconds, phases) {
  const rounds = []
  for (const end = performance.now() + 1000 * seconds; performance.now() < end;) {
    const round = []
    for (const phase of phases) {
      const [start, sent] = [performance.now(), group.sent]
      await phase()
      round.push({ ms: performance.now() - start, bytes: group.sent - sent })
    }
    rounds.push(round)
  }
  const typical = (at, figure) => median(rounds.map((round) => round[at][figure]))
  return phases.map((_, at) => ({ ms: typical(at, 'ms'), bytes: typical(at, 'bytes') }))
}

function timeAndTraffic(name, job, limit) {
  return {
    name: `Garbled ${name}, time and all traffic`,
    goal: limit ? `under ${kilobytes(limit)}` : 'none',
    async measure({ seconds }) {
      const { group, ours } = await warmedUp(job)
      const run = async () => {
        const values = job.input()
        if (!(await ours(values)).every((output) => job.answer(values).equals(output)))
          throw new Error('A result is wrong.')
      }
      const [{ ms, bytes }] = await measurePhases(group, seconds, [run]).finally(group.close)
      return { text: `${duration(ms)}, ${kilobytes(bytes)}`, met: !(bytes >= limit) }
    },
  }
}

export default [
  againstEmp('AES-128', JOBS.aes, false),
  againstEmp('SHA-256', JOBS.sha256, true),
  timeAndTraffic('AES-128', JOBS.aes, 400_000),
  timeAndTraffic('SHA-256', JOBS.sha256),
  {
    name: 'Garbled AES-128 under a split key, online share',
    goal: 'at most a third',
    async measure({ seconds }) {
      const [group, secret] = [await meteredGroup(), randomBytes(16)]
      try {
        await Promise.all(group.members.slice(1).map((member) => serveCredentials(member)))
        const key = await createCredentialKey(group.members[0], { key: secret, pool: 0 })
        const login = async () => {
          const hash = randomBytes(16)
          if (!(await key.check(hash, aes(secret, hash)))) throw new Error('A result is wrong.')
        }
        for (let run = 0; run < WARM_UP_RUNS; run++) await login()
        const [offline, online] = await measurePhases(group, seconds, [() => key.prepare(1), login])
        const share = online.ms / (online.ms + offline.ms)
        const [now, before] = [online, offline].map(({ ms, bytes }) => `${duration(ms)} and ${kilobytes(bytes)}`)
        return { text: `${Math.round(100 * share)}% (${now} online, ${before} before)`, met: share <= 1 / 3 }
      } finally {
        await group.close()
      }
    },
  },
]
