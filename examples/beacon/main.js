// A committee makes a key that nobody holds, and then runs a verifiable random beacon with it.
import { randomInt, randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { parseArgs } from 'node:util'

import { createBls } from 'quorate/bls'
import { contribute, generateKey, libp2pChannel, loadKzg, memoryChannels, startCeremony } from 'quorate/vss'

import { combineRound, signRound, SUITE, verifyRound } from './beacon.js'
import { startNodes } from './nodes.js'

const USAGE = `Usage: node examples/beacon/main.js [options]

  --players N     the size of the committee (default 7)
  --threshold T   how many must sign (default: a majority)
  --rounds N      how many random values to make (default 3)
  --setup FILE    Ethereum's trusted_setup.json, in place of a ceremony
  --in-memory     pass messages within the process, in place of libp2p`

const CONTRIBUTORS = 3
const hex = (bytes) => Buffer.from(bytes).toString('hex')

function count(text, option, least) {
  if (!/^\d+$/.test(text) || Number(text) < least) throw new Error(`--${option} takes a whole number from ${least} up.`)
  return Number(text)
}

async function holdCeremony(powers) {
  // Here one process plays every contributor. A real ceremony hands the file from party to party.
  let file = await startCeremony({ powers })
  for (let turn = 0; turn < CONTRIBUTORS; turn++) ({ file } = await contribute(file))
  return file
}

async function generateKeys(kzg, { threshold, size, inMemory }) {
  const generate = (channel) => generateKey(kzg, channel, { signatureGroup: SUITE.signatureGroup })
  if (inMemory) return Promise.all(memoryChannels({ threshold, size }).map(generate))
  const { members, players, stop } = await startNodes(size)
  try {
    const run = { players, threshold, id: randomUUID() }
    return await Promise.all(members.map(async (member) => generate(await libp2pChannel({ ...member, ...run }))))
  } finally {
    await stop()
  }
}

function someOf(items, wanted) {
  const rest = [...items]
  return Array.from({ length: wanted }, () => rest.splice(randomInt(rest.length), 1)[0])
}

async function main() {
  const { values } = parseArgs({
    options: {
      players: { type: 'string', default: '7' },
      threshold: { type: 'string' },
      rounds: { type: 'string', default: '3' },
      setup: { type: 'string' },
      'in-memory': { type: 'boolean' },
      help: { type: 'boolean' },
    },
  })
  if (values.help) return console.log(USAGE)
  const [size, rounds] = [count(values.players, 'players', 2), count(values.rounds, 'rounds', 1)]
  const threshold = values.threshold ? count(values.threshold, 'threshold', 2) : Math.floor(size / 2) + 1

  const kzg = await loadKzg(
    values.setup ? JSON.parse(readFileSync(values.setup, 'utf8')) : await holdCeremony(threshold),
  )
  console.log(`Parameters: ${kzg.source}, for thresholds up to ${kzg.maxThreshold.amt}`)

  const start = performance.now()
  const keys = await generateKeys(kzg, { threshold, size, inMemory: values['in-memory'] })
  const [{ publicKey }] = keys
  console.log(
    `${size} players made a ${threshold}-of-${size} key in ${((performance.now() - start) / 1000).toFixed(1)} s`,
  )
  console.log(`Public key: ${hex(publicKey)}`)

  const bls = await createBls(SUITE)
  for (let round = 1; round <= rounds; round++) {
    const partials = someOf(keys, threshold).map((key) => signRound(bls, key, round))
    const beacon = await combineRound(bls, { threshold, size, publicKey }, round, partials)
    if (!verifyRound(publicKey, beacon)) throw new Error(`Round ${round} does not verify.`)
    console.log(`Round ${round}: ${hex(beacon.randomness)}, verified by @noble/curves`)
    console.log(`  signature ${hex(beacon.signature)}`)
  }
}

await main().catch((error) => {
  console.error(error.message)
  process.exitCode = 1
})
