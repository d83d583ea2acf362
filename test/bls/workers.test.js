import { execFile } from 'node:child_process'
import threads from 'node:worker_threads'
import { promisify } from 'node:util'

import { createBls } from 'quorate/bls'
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest'

import { withCode } from './support.js'

const COUNT = 4000
const RealWorker = threads.Worker
const started = []
let onJob = () => {}

/** How many results workers have sent, and how many of those with anything left in their memory. */
const sent = new Int32Array(new SharedArrayBuffer(8))
const MEMORY_WATCH = `{
  const { parentPort, workerData: sent } = require('node:worker_threads')
  let memory
  WebAssembly.Instance = class extends WebAssembly.Instance {
    constructor(...args) { memory = super(...args).exports.memory }
  }
  const post = parentPort.postMessage.bind(parentPort)
  parentPort.postMessage = (result, transfer) => {
    if (result) Atomics.add(sent, 0, 1)
    if (result && new Int32Array(memory.buffer).some(Boolean)) Atomics.add(sent, 1, 1)
    post(result, transfer)
  }
}`

/** A real worker, whose jobs a test can watch. */
class WatchedWorker extends RealWorker {
  constructor(script, options) {
    super(MEMORY_WATCH + script, { ...options, workerData: sent })
    started.push(this)
  }

  postMessage(message, transfer) {
    const swallowed = message instanceof Uint8Array && onJob(message, this) === 'swallow'
    if (!swallowed) super.postMessage(message, transfer)
  }
}

/** A long aggregation that is cheap to set up: a constant polynomial's shares all equal its key. It runs in children too. */
function longAggregation(bls, count) {
  const secretKey = bls.randomSecretKey()
  const signature = bls.sign(secretKey, 'message')
  const indexes = Uint32Array.from({ length: count }, (_, at) => 3 * at + 1)
  const partials = { indexes, signatures: Buffer.alloc(count * signature.length, signature) }
  return [{ threshold: count, publicKey: bls.publicKey(secretKey), message: 'message', partials }, signature]
}

let bls, input, signature

beforeAll(async () => {
  threads.Worker = WatchedWorker
  bls = await createBls({ signatureGroup: 'G1', workers: 2 })
  ;[input, signature] = longAggregation(bls, COUNT)
})

afterAll(async () => {
  threads.Worker = RealWorker
  await Promise.all(started.map((worker) => worker.terminate()))
})

/** Aggregates until `done` holds, since work goes to a worker only once that has started. */
function aggregateUntil(done) {
  return vi.waitUntil(
    async () => {
      expect(await bls.aggregate(input)).toEqual({ signature, rejected: [] })
      return done()
    },
    { timeout: 50_000 },
  )
}

it('stays on this thread with workers: 0, lets timers run and reports progress', async () => {
  let ticks = 0
  const timer = setInterval(() => ticks++, 1)
  const fractions = []
  const result = await bls.aggregate({ ...input, workers: 0, onProgress: (fraction) => fractions.push(fraction) })
  clearInterval(timer)
  expect(result.signature).toEqual(signature)
  expect(started).toEqual([])
  expect(ticks).toBeGreaterThan(3)
  expect(fractions.length).toBeGreaterThan(10)
  expect(fractions).toEqual(fractions.toSorted((a, b) => a - b))
  expect(fractions.at(-1)).toBe(1)
})

it('does not let a long call starve a short one', async () => {
  const finished = []
  const long = bls.aggregate(input, { workers: 0 }).then(() => finished.push('long'))
  await bls.aggregate(longAggregation(bls, 2)[0]).then(() => finished.push('short'))
  await long
  expect(finished).toEqual(['short', 'long'])
})

it('shares two workers among calls, and gets results from both', async () => {
  const answered = new Set()
  onJob = (_, worker) => worker.once('message', (result) => result && answered.add(worker))
  await Promise.all([aggregateUntil(() => answered.size === 2), aggregateUntil(() => true)])
  expect(started).toHaveLength(2)
})

it('leaves nothing in the memory of a worker', async () => {
  await aggregateUntil(() => sent[0] > 0)
  expect(sent[1]).toBe(0)
})

it('can be aborted while jobs are out', async () => {
  const controller = new AbortController()
  onJob = () => queueMicrotask(() => controller.abort())
  await expect(bls.aggregate(input, { signal: controller.signal })).rejects.toThrow(withCode('ABORTED'))
  await expect(bls.aggregate({ ...input, signal: controller.signal })).rejects.toThrow(withCode('ABORTED'))
})

it('runs here the jobs that keep failing in workers', async () => {
  let spoiled = 0
  onJob = (job) => {
    job[0] = 255
    spoiled++
  }
  await aggregateUntil(() => spoiled > 0)
})

it("reruns a dead worker's job", async () => {
  let killed = false
  onJob = (job, worker) => {
    if (killed) return
    killed = true
    void worker.terminate()
  }
  await aggregateUntil(() => killed)
})

it('gives up on a worker that stays silent', async () => {
  let silent = false
  const realTimeout = setTimeout
  vi.stubGlobal('setTimeout', (task, ms) => realTimeout(task, ms === 30_000 ? 500 : ms))
  onTestFinished(() => vi.unstubAllGlobals())
  onJob = () => {
    if (silent) return
    silent = true
    return 'swallow'
  }
  await aggregateUntil(() => silent)
})

async function inChild(flags, env, preamble = '') {
  const program = `
    import threads from 'node:worker_threads'
    import { createBls } from 'quorate/bls'
    import { verify } from 'quorate/verify'
    let workers = 0
    process.on('worker', () => workers++)
    process.on('exit', () => console.log(JSON.stringify({ engine: bls.engine, valid, workers, lingered: performance.now() - end > 10_000 })))
    ${preamble}
    const bls = await createBls({ signatureGroup: 'G1' })
    const [input] = (${longAggregation})(bls, ${COUNT})
    const valid = verify(input.publicKey, 'message', (await bls.aggregate(input)).signature, { signatureGroup: 'G1' })
    const end = performance.now()`
  const options = { cwd: import.meta.dirname, env: { ...process.env, QUORATE_ENGINE: '', ...env } }
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [...flags, '--input-type=module', '-e', program],
    options,
  )
  return JSON.parse(stdout)
}

it('lets Node exit while workers are idle', async () => {
  expect(await inChild([], { QUORATE_WORKERS: '2' })).toMatchObject({ valid: true, workers: 2, lingered: false })
})

it('falls back to this thread when a worker cannot start', async () => {
  const broken = `threads.Worker = class extends threads.Worker { constructor() { super('throw 1', { eval: true }) } }`
  expect(await inChild([], { QUORATE_WORKERS: '2' }, broken)).toMatchObject({ valid: true })
  const forbidden = `threads.Worker = class { constructor() { throw new Error('forbidden') } }`
  expect(await inChild([], { QUORATE_WORKERS: '2' }, forbidden)).toMatchObject({ valid: true, workers: 0 })
})

it.runIf(process.arch === 'x64')('picks the integer build without FMA, and obeys QUORATE_WORKERS=0', async () => {
  expect(await inChild(['--no-enable-fma3'], { QUORATE_WORKERS: '0' })).toMatchObject({
    engine: 'integer',
    valid: true,
    workers: 0,
  })
})
