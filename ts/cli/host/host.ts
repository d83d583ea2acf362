import { once } from 'node:events'
import { chmodSync, existsSync, rmSync } from 'node:fs'
import { createServer, type Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'

import { Device, type Group } from '../../index.js'
import { fileStorage } from '../../node/index.js'
import { type Io, type Request, serveConnection } from '../control.js'
import { badInput, Failure, untilAborted } from '../failure.js'
import type { Home, Settings } from '../home.js'
import { excerpt } from '../text.js'
import { Logs } from './logs.js'
import { operations } from './operations.js'
import type { Policy } from './policy-file.js'
import { Queue } from './queue.js'

/** How long a device that has just opened is given to find the others. */
const CONNECT_MS = 2000

export type Announce = (event: { readonly event: string } & Record<string, unknown>, line: string) => void

/** What makes a host a daemon. */
export interface Duty {
  readonly policy: Policy
  readonly announce: Announce
}

interface HostOptions {
  readonly home: Home
  readonly settings: Settings
  readonly passphrase: string | undefined
  readonly duty?: Duty
  /** Only for a new device. */
  readonly name?: string
  readonly signal: AbortSignal
}

/** What an operation works with. */
export interface Scene extends Io {
  readonly host: Host
  /** The group that the command chose, or the only one. */
  readonly group: () => Group
  readonly groups: () => Group[]
  /** For every call that waits on other devices. */
  readonly waiting: { readonly signal: AbortSignal; readonly timeout: number | undefined }
}

/** The open device. Whichever process holds it, daemon or not, also runs other commands' operations. */
export class Host {
  readonly device: Device
  readonly queue: Queue
  readonly logs: Logs
  readonly isDaemon: boolean
  readonly #opened = performance.now()
  readonly #closing = new AbortController()
  readonly #guests = new Set<Socket>()
  readonly #server = createServer((socket) => {
    this.#guests.add(socket)
    void serveConnection(socket, this.isDaemon, this.perform).finally(() => this.#guests.delete(socket))
  })

  private constructor(device: Device, queue: Queue, logs: Logs, isDaemon: boolean) {
    this.device = device
    this.queue = queue
    this.logs = logs
    this.isDaemon = isDaemon
  }

  static async open({ home, settings, passphrase, duty, name, signal }: HostOptions): Promise<Host> {
    const { listen, announce, relays, hosts, key_file: keyFile } = settings
    const [socket, directory] = [await home.socket(), home.path('device')]
    if (name === undefined && !existsSync(directory)) {
      throw new Failure('STORAGE', `${directory} is missing. Put it back, or start again in a new --home.`)
    }
    const queue = new Queue(duty?.announce)
    const device = await Device.open({
      storage: fileStorage(directory, { ...(passphrase && { passphrase }), ...(keyFile && { keyFile }) }),
      approve: (request) => duty?.policy.decide(request) ?? queue.ask(request),
      approveEncrypt: duty?.policy.checksEncrypt,
      ...{ name, listen, announce, relays, hosts, signal },
    })
    const host = new Host(device, queue, new Logs(home), duty !== undefined)
    try {
      // The storage's lock is held, so a socket that is there is a dead process's.
      rmSync(socket, { force: true })
      await once(host.#server.listen(socket), 'listening')
      chmodSync(socket, 0o600)
    } catch (error) {
      await host.close()
      throw error
    }
    return host
  }

  get hasGuests(): boolean {
    return this.#guests.size > 0
  }

  readonly perform = async ({ operation, args, group: chosen, timeout }: Request, io: Io): Promise<unknown> => {
    if (!Object.hasOwn(operations, operation)) {
      throw new Failure('UNSUPPORTED_VERSION', 'The daemon is of an earlier release of Quorate. Restart it.')
    }
    const ended = new AbortController()
    const causes = [io.signal, this.#closing.signal]
    const end = (): void => ended.abort(causes.find(({ aborted }) => aborted)?.reason)
    for (const cause of causes) cause.addEventListener('abort', end)
    if (causes.some(({ aborted }) => aborted)) end()
    const { signal } = ended
    const scene: Scene = {
      host: this,
      signal,
      waiting: { signal, timeout },
      groups: () => (chosen ? [this.#choose(chosen)] : this.device.groups),
      group: () => this.#choose(chosen),
      read: () => untilAborted(io.read(), signal),
      write: (bytes) => untilAborted(io.write(bytes), signal),
      report: io.report,
    }
    try {
      return await untilAborted<unknown>(operations[operation as keyof typeof operations](scene, args as never), signal)
    } finally {
      for (const cause of causes) cause.removeEventListener('abort', end)
      end()
    }
  }

  /** Resolves when every member is connected, or has had time to be. */
  async whenConnected(): Promise<void> {
    while (performance.now() - this.#opened < CONNECT_MS) {
      const statuses = await Promise.all(this.device.groups.map((group) => group.status()))
      if (statuses.every(({ members }) => members.every(({ reachable }) => reachable))) return
      await sleep(25)
    }
  }

  /** Stays until the commands that came to use the device have finished. */
  async seeGuestsOut(signal: AbortSignal): Promise<void> {
    while (this.hasGuests && !signal.aborted) await sleep(25)
  }

  async close(): Promise<void> {
    this.#server.close()
    this.#closing.abort(new Failure('CLOSED', 'The process that held the device was stopped.'))
    await this.device.close()
    for (const guest of this.#guests) guest.destroySoon()
  }

  #choose(start = ''): Group {
    const { groups } = this.device
    const found = groups.filter(({ id }) => id.startsWith(start))
    if (found.length === 1) return found[0]
    if (groups.length === 0) throw badInput('This device is in no group. See quorate create and quorate join.')
    const problem =
      found.length === 0 ? `No group's id starts with ${excerpt(start)}` : 'This device is in several groups'
    throw badInput(`${problem}. Give --group with one of: ${groups.map(({ id }) => id).join(', ')}.`)
  }
}
