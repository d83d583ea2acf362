import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'

import type { Command } from 'commander'

import { type Connection, connectTo, type Io } from './control.js'
import { Failure, untilAborted } from './failure.js'
import { Home, type Settings } from './home.js'
import type { Duty, Host } from './host/host.js'
import type { Operations, Result } from './host/operations.js'
import { type Input, isStandard, readSecret } from './input.js'
import type { OutputOptions, Write } from './output.js'
import { startStandIn } from './start-stand-in.js'
import { json, plain } from './text.js'

const RETRY_MS = 100
/** How long the storage may be locked by a process that does not answer, as one does while it starts or stops. */
const LOCKED_MS = 30_000

export interface GlobalOptions {
  readonly home: string
  readonly group?: string
  readonly timeout?: number
  readonly passphraseFile?: string
  readonly json?: boolean
  readonly quiet?: boolean
}

interface Channels<News> {
  readonly input?: AsyncIterable<Uint8Array> | Iterable<Uint8Array>
  readonly write?: Write
  readonly onNews?: (news: News) => void
}

/** Fires on SIGINT, SIGTERM or SIGHUP. */
export const interruption = new AbortController()

/** One run of one command: what it prints, and its way to the device. */
export class Run {
  readonly options: GlobalOptions
  readonly home: Home
  readonly signal = interruption.signal
  stopBar = (): void => undefined
  #host: Host | undefined
  #releaseStandIn: (() => Promise<unknown>) | undefined
  #passphrase: string | undefined

  constructor(options: GlobalOptions) {
    this.options = options
    this.home = new Home(options.home)
  }

  get holdsDevice(): boolean {
    return (this.#host ?? this.#releaseStandIn) !== undefined
  }

  /** The command's answer. It keeps out of the way of data that goes to standard output. */
  print(value: object, lines: readonly string[], beside?: OutputOptions): void {
    this.stopBar()
    const stream = beside && isStandard(beside.output) ? process.stderr : process.stdout
    for (const line of this.options.json ? [json(value)] : lines.map(plain)) stream.write(`${line}\n`)
  }

  /** For a person, and never part of the answer. */
  note(line: string): void {
    if (!this.options.quiet && !this.options.json) this.warn(line)
  }

  warn(line: string): void {
    this.stopBar()
    process.stderr.write(`${this.options.json ? json({ warning: line }) : plain(line)}\n`)
  }

  /** Passes chunks on, with a progress bar if a person is watching. */
  async *watch({ chunks, file }: Input, verb: string, beside?: OutputOptions): AsyncGenerator<Buffer> {
    const sharesTerminal = beside && isStandard(beside.output) && process.stdout.isTTY
    if (!process.stderr.isTTY || this.options.quiet || this.options.json || sharesTerminal) {
      yield* chunks
      return
    }
    const { SingleBar } = await import('cli-progress')
    const format = file
      ? `${verb} [{bar}] {percentage}%  {megabytes} MB  {eta_formatted} left`
      : `${verb} {megabytes} MB`
    const bar = new SingleBar({ format, barsize: 30, clearOnComplete: true, linewrap: true, gracefulExit: false })
    bar.start(file?.size ?? Number.MAX_SAFE_INTEGER, 0, { megabytes: '0.0' })
    this.stopBar = () => bar.stop()
    let bytes = 0
    for await (const chunk of chunks) {
      bar.update((bytes += chunk.length), { megabytes: (bytes / 1e6).toFixed(1) })
      yield chunk
    }
    bar.stop()
  }

  /** Runs an operation in whichever process holds the device, which is a stand-in if no other does. */
  async call<Name extends keyof Operations, News = never>(
    operation: Name,
    args: Parameters<Operations[Name]>[1],
    { input = [], write = async () => undefined, onNews }: Channels<News> = {},
  ): Promise<Result<Name>> {
    const pieces = (async function* () {
      yield* input
    })()
    const io: Io = {
      signal: this.signal,
      read: async () => (await pieces.next()).value ?? undefined,
      write,
      report: (news) => onNews?.(news as News),
    }
    const { group, timeout } = this.options
    const holder = await this.#reach((settings) => this.#startStandIn(settings))
    return (await holder.perform({ operation, args, group, timeout }, io)) as Result<Name>
  }

  /** Takes the device for a daemon, once other commands have finished with it. */
  async hold(duty: Duty): Promise<Host> {
    for (let hasWaited = false; ; hasWaited = true) {
      const holder = await this.#reach((settings) => this.open(settings, duty))
      if (holder === this.#host) return this.#host
      void holder.close()
      if (holder.isDaemon) throw new Failure('STORAGE', `A daemon is already serving ${this.home.directory}.`)
      if (!hasWaited) this.note('Waiting for another quorate command to finish with the device.')
      await untilAborted(sleep(RETRY_MS), this.signal)
    }
  }

  /** Opens the device in this process, and makes it if it is new. */
  async open(settings: Settings, duty?: Duty, name?: string): Promise<Host> {
    if (settings.passphrase) this.#passphrase ??= await this.#askPassphrase(name !== undefined)
    const { Host } = await import('./host/host.js')
    const { home, signal } = this
    return (this.#host = await Host.open({ home, settings, passphrase: this.#passphrase, duty, name, signal }))
  }

  async untilStopped(): Promise<void> {
    if (!this.signal.aborted) await once(this.signal, 'abort')
  }

  async finish(): Promise<void> {
    this.stopBar()
    await this.#releaseStandIn?.()
    if (this.#host?.isDaemon === false) await this.#host.seeGuestsOut(this.signal)
    await this.#host?.close()
  }

  async #startStandIn(settings: Settings): Promise<undefined> {
    if (settings.passphrase) this.#passphrase ??= await this.#askPassphrase(false)
    const starting = startStandIn({ directory: this.home.directory, settings, passphrase: this.#passphrase })
    this.#releaseStandIn = await untilAborted(starting, this.signal)
  }

  async #reach(open: (settings: Settings) => Promise<Host | undefined>): Promise<Host | Connection> {
    this.home.requireDevice()
    for (let deadline; ;) {
      const connection = await untilAborted(connectTo(await this.home.socket()), this.signal)
      if (connection) return connection
      try {
        const host = await open(await this.home.settings())
        if (host) return host
        continue
      } catch (error) {
        const { code, message } = Failure.from(error)
        const isLocked = code === 'STORAGE' && message.includes('is already open')
        if (!isLocked || performance.now() > (deadline ??= performance.now() + LOCKED_MS)) throw error
      }
      await sleep(RETRY_MS)
    }
  }

  async #askPassphrase(isNew: boolean): Promise<string> {
    const { passphraseFile } = this.options
    const passphrase = await untilAborted(readSecret('Passphrase', passphraseFile, { orPipe: false }), this.signal)
    if (
      isNew &&
      !passphraseFile &&
      passphrase !== (await readSecret('Passphrase, again', undefined, { orPipe: false }))
    ) {
      throw new Failure('INVALID_INPUT', 'The two passphrases differ.')
    }
    return passphrase
  }
}

let current: Run | undefined

/** A command's action. `perform` gets the run, the command's own options, and then its arguments. */
export function action<Options, Args extends unknown[]>(
  perform: (run: Run, options: Options, ...args: Args) => Promise<void>,
): (this: Command) => Promise<void> {
  return function () {
    current = new Run(this.optsWithGlobals<GlobalOptions>())
    return perform(current, this.opts() as Options, ...(this.processedArgs as Args))
  }
}

export const currentRun = (): Run | undefined => current
