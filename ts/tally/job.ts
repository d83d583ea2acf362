import { Bell } from '../bell.js'
import { checkCallOptions } from '../device/call-options.js'
import { deviceIdFromKey, deviceIdsFromKeys, keyFromDeviceId } from '../engine/device-id.js'
import type { Case, Run } from '../engine/generated/tally/index.js'
import { yieldIfDue } from '../engine/yield.js'
import { QuorateError } from '../error.js'
import { abortable, throwIfAborted } from '../input.js'
import { using } from '../membership/core.js'
import { countField, malformed } from '../network/envelope.js'
import { type Context, PERSON_MS } from '../quorum/wire.js'
import { type Subject, subjectsOf } from './approval.js'
import { type Core, sharedLogarithms, takeSettings, viewOf } from './core.js'
import type { Journal } from './journal.js'
import type { Station } from './station.js'
import { failureOf, type Head, LONGEST_MS, type Message, unpackList } from './wire.js'
import { reserve } from './workload.js'

const Turn = { Again: 0, Send: 1, Wait: 2, Done: 3 }
/** An honest holder is never more than two rounds ahead. */
const MOST_QUEUED_ROUNDS = 2
/** Round 0, which is all that another holder can send before this one has started. */
const GREETING_BYTES = 4 + 32 + 32
/** A decision that takes longer than this is taken to be waiting on a person. */
const SLOW_MS = 500
const PULSE_MS = 250

export interface Parts {
  readonly core: Core
  readonly journal: Journal
}

/** One request at one holder: it checks the inputs, asks the policy, and then computes with the committee. */
export class Job {
  readonly #station: Station
  readonly #ask: Message
  readonly #requester: string
  readonly #ending = new AbortController()
  readonly #bell = new Bell()
  readonly #rounds: Message[] = []
  readonly #frees: (() => unknown)[] = []
  /** The requester sends each one only when it is asked to. */
  #order: Message | undefined
  #peers: string[] = []
  #timeout = 0
  #heardAt = 0
  #pulsedAt = performance.now()
  #sent = 0

  constructor(station: Station, ask: Message) {
    this.#station = station
    this.#ask = ask
    this.#requester = ask.from
  }

  /** Takes a message of the requester, or of another holder. */
  receive(message: Message): void {
    const { from, head, body } = message
    if (head.type === 'cancel') return this.#end(new QuorateError('ABORTED', 'The request was withdrawn.'))
    const isPeer = this.#peers.includes(from)
    if (isPeer) this.#heardAt = performance.now()
    if (head.type === 'busy') return
    if (head.type !== 'round') this.#order ??= message
    else if (isPeer || (this.#peers.length === 0 && body.length <= GREETING_BYTES)) {
      if (this.#rounds.filter((queued) => queued.from === from).length < MOST_QUEUED_ROUNDS) this.#rounds.push(message)
    }
    this.#bell.ring()
  }

  /** Never rejects. A failure goes to `onFailure`, and then to the requester. */
  async serve(open: () => Promise<Parts>, onFailure: (error: unknown) => void): Promise<void> {
    const station = this.#station
    const { signal } = this.#ending
    const longest = setTimeout(() => this.#end(new QuorateError('NO_QUORUM', 'It took over an hour.')), LONGEST_MS)
    try {
      const { session } = station
      this.#frees.push(
        session.onClose(() => this.#end(new QuorateError('CLOSED', 'The device was closed.'))),
        session.group.onChange(() => this.#checkMembers()),
        session.group.onRemoved(() => this.#end(new QuorateError('DENIED', 'It was removed from the group.'))),
        station.breaks.add((device) => {
          if (device === this.#requester || this.#peers.includes(device)) {
            this.#end(new QuorateError('STALE', 'A connection broke.', { devices: [device] }))
          }
        }),
      )
      await this.#work(await open())
    } catch (caught) {
      const error: unknown = signal.aborted ? signal.reason : caught
      onFailure(error)
      this.#reply(failureOf(error))
    } finally {
      clearTimeout(longest)
      for (const free of this.#frees) free()
    }
  }

  async #work(parts: Parts): Promise<void> {
    const [station, { core, journal }, { head, body }] = [this.#station, parts, this.#ask]
    const { session } = station
    const { timeout = session.timeout, context = {} } = checkCallOptions(
      { timeout: countField(head.timeout), context: head.context as Context },
      [],
    )
    this.#timeout = Math.min(timeout, PERSON_MS)
    await station.catchUp(this.#requester, countField(head.epoch))
    journal.requireRoom()
    const request = this.#own(core.Request.decode(body))
    const view = (): Uint8Array => viewOf(session, request.keyId())
    let task: Case | undefined = new core.Case(view(), keyFromDeviceId(this.#requester), request)
    this.#frees.push(() => task?.free())

    const others = station.holders.filter((id) => id !== session.self)
    const pulls = new Map(others.map((id) => [id, journal.pull(id)]))
    await this.#gather(task)
    await this.#awaitSome([...pulls.values()], core.Request.committeeSize(view()) - 1)
    const settings = takeSettings(task.settings())
    const subjects = using(task.review(view(), journal.register), (review) => subjectsOf(request, settings, review))
    if (this.#requester !== session.self) await this.#askPolicy(subjects, context)
    this.#reply({ type: 'ready' })

    const committee = (await this.#next('start', PERSON_MS + this.#timeout)).body
    const peers = deviceIdsFromKeys(committee).filter((id) => id !== session.self)
    for (const peer of peers) {
      const pull = pulls.get(peer)
      if (pull === undefined) throw malformed()
      session.link.reach(peer)
      const hasCopied = await this.#patiently(pull.then((done) => done || journal.pull(peer)))
      if (!hasCopied) throw new QuorateError('NO_QUORUM', this.#silence([peer]), { devices: [peer] })
    }
    this.#peers = peers

    const [queryId, key] = [task.queryId(), view()]
    const start = (): Run => {
      const share = session.core.exports.tallyShare(session.group.handle, request.keyId())
      const started = task as Case
      task = undefined
      try {
        return this.#own(started.start(key, committee, journal.register, share, sharedLogarithms(core)))
      } finally {
        share.fill(0)
      }
    }
    const release = reserve(session.self, this.#requester, request.weight())
    const result = await this.#run(start, journal).finally(release)
    this.#reply({ type: 'result' }, result)
    this.#peers = []
    if (request.slots() === 0) return
    await this.#next('answered', PERSON_MS)
    await journal.save(journal.register.close(queryId))
  }

  async #run(start: () => Run, journal: Journal): Promise<Uint8Array | undefined> {
    const run = start()
    await this.#patiently(journal.save(run.takeBytes()))
    const result = await this.#compute(run)
    await this.#patiently(journal.save(run.enrol(journal.register)))
    return result
  }

  async #gather(task: Case): Promise<void> {
    while (task.missing() > 0) {
      this.#reply({ type: 'more' })
      for (const input of unpackList((await this.#next('inputs', PERSON_MS)).body)) {
        task.add(input)
        await this.#breathe()
      }
    }
  }

  /** The rest may be asleep. Those who turn out to be on the committee are waited for later. */
  async #awaitSome(pulls: Promise<boolean>[], needed: number): Promise<void> {
    await this.#patiently(
      new Promise<void>((resolve) => {
        let copied = 0
        for (const pull of pulls) void pull.then((done) => done && ++copied === needed && resolve())
        void Promise.all(pulls).then(() => resolve())
      }),
    )
  }

  async #askPolicy(subjects: Subject[], context: Context): Promise<void> {
    const { session, groupId: group } = this.#station
    const [from, { id }, { signal }] = [this.#requester, this.#ask, this.#ending]
    const base = { id, group, from, fromName: this.#station.nameOf(from) ?? '', context, signal }
    const slow = setTimeout(() => this.#reply({ type: 'waiting' }), Math.min(SLOW_MS, this.#timeout / 2))
    try {
      for (const subject of subjects) {
        if (await abortable(session.decide({ ...base, ...subject }), signal)) continue
        const refusal = `Its policy did not approve '${subject.operation}', or it has no \`approve\` option.`
        throw new QuorateError('DENIED', refusal)
      }
    } finally {
      clearTimeout(slow)
    }
  }

  async #compute(run: Run): Promise<Uint8Array | undefined> {
    const { signal } = this.#ending
    for (;;) {
      await this.#breathe()
      for (const { from, body } of this.#rounds.splice(0)) run.deliver(keyFromDeviceId(from), body)
      const turn = run.turn()
      if (turn === Turn.Done) return run.takeBytes()
      if (turn === Turn.Send) {
        this.#sent++
        this.#tell(deviceIdFromKey(run.recipient()), 'round', run.takeBytes())
      }
      if (turn !== Turn.Wait) continue
      for (this.#heardAt = performance.now(); this.#rounds.length === 0;) {
        if (performance.now() >= this.#heardAt + this.#timeout) {
          const devices = deviceIdsFromKeys(run.awaited())
          throw new QuorateError('NO_QUORUM', this.#silence(devices), { devices })
        }
        await this.#bell.next(this.#heardAt + this.#timeout, signal)
      }
    }
  }

  /** Lets the event loop run, and now and then tells the others that this holder is still at work. */
  async #breathe(): Promise<void> {
    await yieldIfDue()
    throwIfAborted(this.#ending.signal)
    if (performance.now() >= this.#pulsedAt + this.#pulseInterval) this.#pulse()
  }

  /** Waits for something that has a deadline of its own, without seeming silent meanwhile. */
  async #patiently<Value>(work: Promise<Value>): Promise<Value> {
    const pulses = setInterval(() => this.#pulse(), this.#pulseInterval)
    try {
      return await abortable(work, this.#ending.signal)
    } finally {
      clearInterval(pulses)
    }
  }

  get #pulseInterval(): number {
    return Math.min(PULSE_MS, this.#timeout / 4)
  }

  #pulse(): void {
    this.#pulsedAt = performance.now()
    this.#reply({ type: 'working', messages: Math.floor(this.#sent / Math.max(1, this.#peers.length)) })
    for (const peer of this.#peers) this.#tell(peer, 'busy')
  }

  async #next(type: Head['type'], milliseconds: number): Promise<Message> {
    await this.#bell.until(() => this.#order !== undefined, milliseconds, this.#ending.signal)
    const order = this.#order
    this.#order = undefined
    if (order === undefined) throw new QuorateError('NO_QUORUM', 'It waited too long for the requester.')
    if (order.head.type !== type) throw malformed()
    return order
  }

  #silence(devices: string[]): string {
    return `The computation stopped, because ${this.#station.namesOf(devices)} did not answer in time.`
  }

  #checkMembers(): void {
    const devices = [this.#requester, ...this.#peers].filter((id) => this.#station.nameOf(id) === undefined)
    if (devices.length > 0) this.#end(new QuorateError('STALE', 'A device that took part was removed.', { devices }))
  }

  #own<Handle extends { free(): void }>(handle: Handle): Handle {
    this.#frees.push(() => handle.free())
    return handle
  }

  #reply(head: Head, body?: Uint8Array): void {
    this.#station.send(this.#requester, this.#ask.id, head, body)
  }

  #tell(peer: string, type: 'round' | 'busy', body?: Uint8Array): void {
    this.#station.send(peer, this.#ask.id, { type, requester: this.#requester }, body)
    body?.fill(0)
  }

  #end(reason: QuorateError): void {
    this.#ending.abort(reason)
  }
}
