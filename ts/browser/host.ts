import type { DeviceOptions } from '../device/device-options.js'
import { Device } from '../device/device.js'
import { Group } from '../device/group.js'
import { QuorateError } from '../error.js'
import { Listeners } from '../listeners.js'
import type { ApprovalRequest, Approve } from '../policy/request.js'
import { consult } from '../quorum/prompt.js'
import type { DeviceStorage } from '../storage/storage.js'
import { Bridge, type BridgeMessage, isPlain } from './bridge.js'
import { invoke, snapshotOf, type StandIns, streamCalls, type Target } from './stand-ins.js'

/** A policy that has not decided by now is asking a person, who may be looking at another tab. */
const ASK_OTHER_TABS_MS = 200

/** These calls can also be made again, if their host goes. */
export const CHANGES_NOTHING = /^(encrypt|decrypt|sign|inspect|rewrap|status|verifyBackup|exportAuditLog)/

/** The real device, in the tab that runs it, serving that tab and the others. */
export class Host {
  readonly #standIns: StandIns
  readonly #groups = new Map<string, Group>()
  readonly #guests = new Map<string, Bridge>()
  readonly #arrivals = new Listeners<Bridge>()
  #device!: Device
  #isOpen = true

  private constructor(standIns: StandIns) {
    this.#standIns = standIns
  }

  static async open(options: DeviceOptions, storage: DeviceStorage, standIns: StandIns): Promise<Host> {
    const host = new Host(standIns)
    const { approve } = options
    const askAll = approve && ((request: ApprovalRequest) => host.#askAll(approve, request))
    host.#device = await Device.open({ ...options, storage, approve: askAll })
    host.#relayEvents(host.#device, undefined)
    host.#publish()
    return host
  }

  real(target: Target): Device | Group | undefined {
    return target === undefined ? this.#device : this.#groups.get(target)
  }

  /** For this tab's own app. Only a device's calls return groups. */
  async call(target: Target, method: string, args: unknown[]): Promise<unknown> {
    const result = await this.#invoke(target, method, args)
    return target === undefined ? this.#withStandIns(result) : result
  }

  admit(tab: string, send: (message: BridgeMessage) => void): void {
    const serve = async (target: Target, method: string | undefined, args: unknown[]): Promise<unknown> => {
      const result = method === undefined ? undefined : await this.#invoke(target, method, args)
      return method?.endsWith('Stream') ? streamCalls(result as ReadableWritablePair) : result
    }
    const guest = new Bridge(send, serve, (id) => this.#groups.get(id))
    this.#guests.set(tab, guest)
    void guest.call('update', [...snapshotOf(this.#device)])
    this.#arrivals.emit(guest)
  }

  receive(tab: string, message: BridgeMessage): void {
    this.#guests.get(tab)?.receive(message)
  }

  dismiss(tab: string): void {
    this.#guests.get(tab)?.close(new QuorateError('CLOSED', 'The other tab has closed.'))
    this.#guests.delete(tab)
  }

  /** Other tabs hear no more, so that they repeat their calls on the next host and do not see them fail. */
  close(): Promise<void> {
    this.#isOpen = false
    for (const tab of this.#guests.keys()) this.dismiss(tab)
    this.#device.emit = () => undefined
    for (const group of this.#groups.values()) group.emit = () => undefined
    return this.#device.close()
  }

  async #invoke(target: Target, method: string, args: unknown[]): Promise<unknown> {
    const real = this.real(target)
    if (real === undefined) throw new QuorateError('DENIED', 'This device is no longer a member of the group.')
    const result = await invoke(real, method, args)
    if (method !== 'send' && !CHANGES_NOTHING.test(method) && this.#isOpen) this.#publish()
    return result
  }

  #withStandIns(value: unknown): unknown {
    if (value instanceof Group) return this.#standIns.group(value.id)
    if (isPlain(value))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.#withStandIns(item)]))
    if (!(value instanceof Promise)) return value
    const later = value.then((result) => this.#withStandIns(result))
    later.catch(() => undefined)
    return later
  }

  #publish(): void {
    for (const group of this.#device.groups) {
      if (this.#groups.get(group.id) === group) continue
      this.#groups.set(group.id, group)
      this.#relayEvents(group, group.id)
    }
    const snapshot = snapshotOf(this.#device)
    this.#standIns.update(snapshot)
    for (const guest of this.#guests.values()) void guest.call('update', [...snapshot])
  }

  #relayEvents(real: Device | Group, target: Target): void {
    real.emit = (type: string, detail: unknown) => {
      if (type !== 'message') this.#publish()
      for (const guest of this.#guests.values()) void guest.call('event', [target, type, detail])
      real.dispatchEvent(new CustomEvent(type, { detail }))
      this.#standIns.emit(target, type, detail instanceof Group ? this.#standIns.group(detail.id) : detail)
    }
  }

  /** This tab's policy goes first. If it takes its time, every tab is asked, and the first answer counts. */
  async #askAll(approve: Approve, request: ApprovalRequest): Promise<boolean> {
    const answered = new AbortController()
    const asked = { ...request, signal: AbortSignal.any([request.signal, answered.signal]) }
    let timer: ReturnType<typeof setTimeout> | undefined
    let stopAsking: (() => void) | undefined
    try {
      return await new Promise<boolean>((decide) => {
        const ask = (guest: Bridge): void => {
          guest.call('approve', asked).then(
            (answer) => typeof answer === 'boolean' && decide(answer),
            () => undefined,
          )
        }
        timer = setTimeout(() => {
          this.#guests.forEach(ask)
          stopAsking = this.#arrivals.add(ask)
        }, ASK_OTHER_TABS_MS)
        request.signal.addEventListener('abort', () => decide(false))
        void consult(approve, asked).then(decide)
      })
    } finally {
      clearTimeout(timer)
      if (stopAsking !== undefined) answered.abort(new QuorateError('ABORTED', 'The request has been answered.'))
      stopAsking?.()
    }
  }
}
