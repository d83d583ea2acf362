// `npm start [file]`: three processes make a 2-of-3 key and use it, and two go on without the third.
import { createHash } from 'node:crypto'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'

import { verify } from 'quorate/verify'

import { startDevice } from './remote.js'

const LABEL = 'demo/file'
/** Each leaf of a batch costs a pairing, so a long file puts several lines in one. */
const MAX_LEAVES = 10_000

const count = (number, noun) => `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`
const hex = (bytes) => `${Buffer.from(bytes.subarray(0, 12)).toString('hex')}…`
/** A file's text must not steer the terminal. */
const printable = (text) => text.replace(/\p{C}/gu, '\ufffd')

/** Lines keep their endings, whatever those are, so that together they are the file. */
function splitLines(bytes) {
  const lines = []
  for (let start = 0, end; start < bytes.length; start = end) {
    end = bytes.indexOf('\n', start) + 1 || bytes.length
    lines.push(bytes.subarray(start, end))
  }
  return lines
}

async function step(title, work, describe) {
  const started = performance.now()
  const result = await work()
  const time = `${Math.round(performance.now() - started).toLocaleString('en')} ms`
  console.log(`${time.padStart(9)}  ${title}`)
  for (const line of [describe?.(result) ?? []].flat()) console.log(`${''.padStart(13)}${line}`)
  return result
}

function requireSame(actual, expected) {
  if (Buffer.compare(actual, expected) !== 0) throw new Error('What came back is not what was encrypted.')
}

async function pair(inviter, joiner) {
  const shortCode = await joiner.run('join', await inviter.run('invite'))
  const accepted = await inviter.run('accepted')
  if (accepted.shortCode !== shortCode) throw new Error('The two devices show different short codes.')
  return accepted
}

async function demonstrate(file, devices) {
  const [laptop, phone, gateway] = devices
  const lines = splitLines(file)
  const message = `sha256:${createHash('sha256').update(file).digest('hex')}`

  await step(
    'Start three devices',
    () => Promise.all(devices.map(({ ready }) => ready)),
    (started) =>
      started.map(
        ({ engine, address }, at) =>
          `${devices[at].name}: process ${devices[at].pid}, ${address.split('/p2p/')[0]}, engine ${engine}`,
      ),
  )
  const members = await step(
    'Pair the laptop with the phone and the gateway',
    async () => [await pair(laptop, phone), await pair(laptop, gateway)],
    (paired) => paired.map(({ name, shortCode }) => `${name}: both sides show ${shortCode}`),
  )
  const [publicKey] = await step(
    'Generate 2-of-3 keys, with no dealer',
    () =>
      Promise.all([
        laptop.run('createGroup', { threshold: 2, members }),
        phone.run('awaitGroup'),
        gateway.run('awaitGroup'),
      ]),
    ([key]) => `public key ${hex(key)}`,
  )
  await Promise.all(devices.map((device) => device.run('expect', { label: LABEL, message })))

  const sealed = await step(
    'Encrypt the file on the laptop',
    () => laptop.run('group', 'encrypt', file, { label: LABEL }),
    (bytes) => `${count(file.length, 'byte')} became ${count(bytes.length, 'byte')}`,
  )
  const granularity = Math.max(1, Math.ceil(lines.length / MAX_LEAVES))
  const batch = await step(
    'Encrypt its lines as a batch',
    () => laptop.run('group', 'encryptBatch', lines, { label: LABEL, granularity }),
    (bytes) => `${count(lines.length, 'line')} became ${count(bytes.length, 'byte')}`,
  )
  const signature = await step(
    "Sign the file's hash",
    () => laptop.run('group', 'sign', message),
    (bytes) => `signature ${hex(bytes)}`,
  )

  await step("Kill the laptop's process", () => laptop.kill())
  await step(
    'Decrypt the file on the phone, with the gateway',
    async () => requireSame(await phone.run('group', 'decrypt', sealed, { label: LABEL }), file),
    () => 'the same, byte for byte',
  )
  const range = { start: Math.floor(lines.length / 3), end: Math.ceil((2 * lines.length) / 3) }
  await step(
    lines.length === 0
      ? 'Decrypt the empty batch'
      : `Decrypt lines ${range.start + 1} to ${range.end} on the gateway, with the phone`,
    async () => {
      const opened = await gateway.run('group', 'decryptBatch', batch, range)
      requireSame(Buffer.concat(opened), Buffer.concat(lines.slice(range.start, range.end)))
      return opened.slice(0, 1)
    },
    (first) => [
      'the same, byte for byte',
      ...first.map((line) => `first: ${printable(Buffer.from(line.subarray(0, 80)).toString().trimEnd())}`),
    ],
  )
  await step(
    'Check the signature with @noble/curves',
    () => {
      if (!verify(publicKey, message, signature)) throw new Error('The signature does not verify.')
    },
    () => 'valid',
  )
}

async function main() {
  const { positionals } = parseArgs({ allowPositionals: true })
  if (positionals.length > 1) throw new Error('Give at most one file: npm start [file]')
  const path = positionals[0] ?? join(import.meta.dirname, 'sample.csv')
  let file
  try {
    file = readFileSync(path)
  } catch (error) {
    throw new Error(`Could not read ${path}: ${error.message}`, { cause: error })
  }

  const directory = mkdtempSync(join(tmpdir(), 'quorate-'))
  const devices = ['laptop', 'phone', 'gateway'].map((name) => startDevice(name, directory))
  const cleanUp = async () => {
    await Promise.all(devices.map((device) => device.kill()))
    rmSync(directory, { recursive: true, force: true })
  }
  process.once('SIGINT', () => void cleanUp().then(() => process.exit(130)))
  try {
    await demonstrate(file, devices)
    console.log('\nDone. No process ever held a whole key. These keys were temporary, and the file is unchanged.')
  } finally {
    await cleanUp()
  }
}

main().catch((error) => {
  console.error(printable(error.message))
  process.exitCode = 1
})
