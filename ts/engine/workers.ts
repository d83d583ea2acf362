import type { Worker as NodeWorker } from 'node:worker_threads'

/**
 * All that a worker runs. It is text, so that no bundler has to find or may rewrite it.
 *
 * Each job gets a fresh instance, whose whole memory is zeroed afterwards: no secret outlives its
 * job, not even on the stack. Jobs call nothing outside, so every import is a stub. The answer is
 * the result, or null if the job failed.
 */
const SCRIPT = `
const port = globalThis.process?.getBuiltinModule('node:worker_threads').parentPort ?? self
const imports = {}
let compiled
port.addEventListener('message', ({ data }) => {
  if (data instanceof WebAssembly.Module) {
    compiled = data
    for (const { module, name } of WebAssembly.Module.imports(compiled)) {
      imports[module] ??= {}
      imports[module][name] = () => { throw new Error('A job called ' + name) }
    }
    new WebAssembly.Instance(compiled, imports)
    return port.postMessage(null)
  }
  const { memory, job_reserve, job_run } = new WebAssembly.Instance(compiled, imports).exports
  let result = null
  try {
    const job = job_reserve(data.length) >>> 0
    new Uint8Array(memory.buffer).set(data, job)
    const answer = job_run(job, data.length) >>> 0
    if (answer) {
      const [start, length] = new Uint32Array(memory.buffer, answer, 2)
      result = new Uint8Array(memory.buffer).slice(start, start + length)
    }
  } finally {
    data.fill(0)
    new Uint8Array(memory.buffer).fill(0)
  }
  port.postMessage(result, result ? [result.buffer] : [])
})`

/** An idle worker gives its memory back after this long. */
const IDLE_MS = 15_000
/** A job takes a fraction of a second. Browsers give no event when they kill a worker, so silence means death. */
const SILENCE_MS = 30_000

export type JobBytes = Uint8Array<ArrayBuffer>

interface Thread {
  post(message: unknown, transfer: ArrayBuffer[]): void
  /** Whether the thread keeps the process alive. */
  hold(held: boolean): void
  terminate(): void
}

function node(): NodeJS.Process | undefined {
  const { process } = globalThis as { process?: Partial<NodeJS.Process> }
  // Bundlers' stand-ins for `process` lack this function.
  return process?.getBuiltinModule ? (process as NodeJS.Process) : undefined
}

let cores: number | undefined

/** One worker for each core, unless `QUORATE_WORKERS` says otherwise. A single core gains nothing from one. */
export function defaultWorkerCount(): number {
  const process = node()
  const setting = process?.env['QUORATE_WORKERS']
  if (setting) return Number(setting)
  cores ??=
    process?.getBuiltinModule('node:os').availableParallelism() ?? globalThis.navigator?.hardwareConcurrency ?? 1
  return cores > 1 ? Math.min(cores, 16) : 0
}

let scriptUrl: string | undefined

function startThread(onMessage: (data: JobBytes | null) => void, onDeath: () => void): Thread {
  const threads = node()?.getBuiltinModule('node:worker_threads')
  if (threads) {
    // The app's own flags and preloads are not meant for this script.
    const worker: NodeWorker = new threads.Worker(SCRIPT, { eval: true, execArgv: [], env: {} })
    worker.on('message', onMessage).on('error', onDeath).on('messageerror', onDeath).on('exit', onDeath).unref()
    return {
      post: (message, transfer) => worker.postMessage(message, transfer),
      hold: (held) => (held ? worker.ref() : worker.unref()),
      terminate: () => void worker.terminate(),
    }
  }
  scriptUrl ??= URL.createObjectURL(new Blob([SCRIPT], { type: 'text/javascript' }))
  const worker = new Worker(scriptUrl)
  worker.onmessage = ({ data }: MessageEvent<JobBytes | null>) => onMessage(data)
  worker.onerror = worker.onmessageerror = (event: Event) => {
    event.preventDefault()
    onDeath()
  }
  return {
    post: (message, transfer) => worker.postMessage(message, transfer),
    hold: () => {},
    terminate: () => worker.terminate(),
  }
}

interface Member {
  readonly thread: Thread
  state: 'starting' | 'idle' | 'busy'
  settle?: (result: JobBytes | null) => void
  deadline?: ReturnType<typeof setTimeout>
}

/** The workers of one compiled module, shared by every call in progress. */
export class Pool {
  static readonly #pools = new WeakMap<WebAssembly.Module, Pool>()

  static of(module: WebAssembly.Module): Pool {
    const pool = Pool.#pools.get(module) ?? new Pool(module)
    Pool.#pools.set(module, pool)
    return pool
  }

  readonly #module: WebAssembly.Module
  readonly #members = new Set<Member>()
  readonly #waiters = new Set<() => void>()
  /** Set once a worker has failed to start: there are none here, or a content security policy forbids them. */
  #unavailable = false

  private constructor(module: WebAssembly.Module) {
    this.#module = module
  }

  /** How many workers have finished starting. */
  get size(): number {
    return [...this.#members].filter(({ state }) => state !== 'starting').length
  }

  get hasIdle(): boolean {
    return this.#idle() !== undefined
  }

  /** Starts one more worker, in the background, if there are fewer than `count`. */
  grow(count: number): void {
    try {
      if (!this.#unavailable && this.#members.size < count) this.#start()
    } catch {
      this.#unavailable = true
    }
  }

  /** Moves the job to an idle worker. The result is null if the job failed or its worker died. */
  run(job: JobBytes, settle: (result: JobBytes | null) => void): void {
    const member = this.#idle()
    if (!member) return settle(null)
    this.#dismissAfter(member, SILENCE_MS)
    Object.assign(member, { state: 'busy', settle })
    member.thread.hold(true)
    member.thread.post(job, [job.buffer])
  }

  /** Calls `wake` once, when a worker next becomes idle or dies. Returns a function that withdraws it. */
  onChange(wake: () => void): () => void {
    this.#waiters.add(wake)
    return () => this.#waiters.delete(wake)
  }

  #idle(): Member | undefined {
    return [...this.#members].find(({ state }) => state === 'idle')
  }

  #start(): void {
    const onMessage = (result: JobBytes | null): void => {
      member.state = 'idle'
      member.thread.hold(false)
      this.#dismissAfter(member, IDLE_MS)
      this.#settle(member, result)
    }
    const member: Member = { state: 'starting', thread: startThread(onMessage, () => this.#dismiss(member)) }
    this.#members.add(member)
    member.thread.post(this.#module, [])
  }

  #dismissAfter(member: Member, ms: number): void {
    clearTimeout(member.deadline)
    member.deadline = setTimeout(() => this.#dismiss(member), ms)
    if (typeof member.deadline === 'object') member.deadline.unref()
  }

  #dismiss(member: Member): void {
    if (!this.#members.delete(member)) return
    this.#unavailable ||= member.state === 'starting'
    clearTimeout(member.deadline)
    member.thread.terminate()
    this.#settle(member, null)
  }

  #settle(member: Member, result: JobBytes | null): void {
    member.settle?.(result)
    delete member.settle
    // Longest wait first, so that a short call is not starved by a long one.
    const waiters = [...this.#waiters]
    this.#waiters.clear()
    for (const wake of waiters) wake()
  }
}
