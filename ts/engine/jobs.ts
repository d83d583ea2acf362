import { asFunction, asInteger, throwIfAborted } from '../input.js'
import { defaultWorkerCount, Pool, type JobBytes } from './workers.js'
import { yieldIfDue } from './yield.js'

export interface JobOptions {
  signal?: AbortSignal | undefined
  /** Called now and then with the fraction that is done. It never falls, and ends at 1. */
  onProgress?: ((fraction: number) => void) | undefined
  /** The most workers to use: by default one a core, or `QUORATE_WORKERS`. 0 keeps all work on this thread. */
  workers?: number | undefined
}

/** A long computation in the engine. Costs are microseconds on a nominal machine. */
export interface Work {
  step(cost: number, workers: number): number
  takeBytes(): Uint8Array
  deliver(id: number, result?: Uint8Array | null): void
  free(): void
  readonly jobId: number
  readonly spent: number
  readonly expected: number
}

const Step = { Again: 0, Job: 1, Wait: 2, Done: 3 }

// In microseconds on this machine.
const JOB_HERE = 15_000
const JOB_IN_WORKER = 150_000
/** Less work than this is not worth a message to a worker. */
const WORTH_SENDING = 10_000
/** Each worker that is started has at least this much to do. */
const WORTH_STARTING = 60_000

const MAX_WORKERS = 256
/** After so many lost jobs, a call runs the rest itself, where a real error can surface. */
const MAX_LOST_JOBS = 3

/** Real time over nominal cost, for each build. It starts high, for code that is not yet optimised. */
const slowness = new WeakMap<WebAssembly.Module, number>()
const FIRST_SLOWNESS = 3

function recordSpeed(module: WebAssembly.Module, elapsed: number, cost: number): void {
  if (cost < 1000) return
  const [seen, before] = [elapsed / cost, slowness.get(module) ?? FIRST_SLOWNESS]
  // Quick to rise, since a long slice blocks the event loop and a short one only costs a little.
  const weight = Math.min(1, cost / JOB_HERE) * (seen > before ? 1 : 0.5)
  slowness.set(module, Math.min(50, Math.max(0.2, before + weight * (seen - before))))
}

/** The most workers that a call may use. */
export function workerLimit(workers: number | undefined): number {
  return asInteger(
    workers ?? defaultWorkerCount(),
    workers === undefined ? 'QUORATE_WORKERS' : 'workers',
    0,
    MAX_WORKERS,
  )
}

/** Resolves when a worker frees up or the signal aborts. */
function nextChange(pool: Pool, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      withdraw()
      signal?.removeEventListener('abort', wake)
      resolve()
    }
    const withdraw = pool.onChange(wake)
    signal?.addEventListener('abort', wake)
  })
}

/**
 * Runs `work` to its end and frees it. Its jobs go to workers where that pays. Otherwise, and while
 * workers are starting, they run here, in slices that leave the event loop free.
 */
export async function runJobs(
  { module }: { readonly module: WebAssembly.Module },
  work: Work,
  { signal, onProgress, workers }: JobOptions = {},
): Promise<Uint8Array> {
  const pool = Pool.of(module)
  const jobs = { running: 0, lost: 0, delivered: false, wanted: true }
  const send = (id: number): void => {
    jobs.running++
    pool.run(work.takeBytes() as JobBytes, (result) => {
      jobs.running--
      jobs.delivered = true
      if (!result) jobs.lost++
      if (jobs.wanted) work.deliver(id, result)
      result?.fill(0)
    })
  }

  try {
    const limit = workerLimit(workers)
    if (onProgress !== undefined) asFunction(onProgress, 'onProgress')
    for (let reported = 0; ;) {
      const turn = yieldIfDue()
      if (turn) await turn
      throwIfAborted(signal)

      const { spent, expected } = work
      const scale = slowness.get(module) ?? FIRST_SLOWNESS
      const left = (expected - spent) * Math.min(scale, 1.5)
      const allowed = jobs.lost < MAX_LOST_JOBS ? limit : 0
      if (left > 2 * WORTH_STARTING) pool.grow(Math.min(allowed, Math.floor(left / WORTH_STARTING)))
      const lanes = jobs.running > 0 || left > WORTH_SENDING ? Math.min(allowed, pool.size) : 0
      const room = lanes === 0 ? JOB_HERE : jobs.running < lanes && pool.hasIdle ? JOB_IN_WORKER : 0

      const start = performance.now()
      const step = work.step(room / scale, lanes)
      if (!jobs.delivered) recordSpeed(module, (performance.now() - start) * 1000, work.spent - spent)
      jobs.delivered = false

      if (step === Step.Done) {
        onProgress?.(1)
        return work.takeBytes()
      }
      if (step === Step.Job) {
        send(work.jobId)
        // Lets other calls that wait for a worker get in line before this one does again.
        await Promise.resolve()
      }
      if (step === Step.Wait) await nextChange(pool, signal)
      const fraction = Math.min(0.99, work.spent / work.expected)
      if (fraction >= reported + 0.002) onProgress?.((reported = fraction))
    }
  } finally {
    jobs.wanted = false
    work.free()
  }
}
