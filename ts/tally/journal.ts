import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { keyFromDeviceId } from '../engine/device-id.js'
import type { Register } from '../engine/generated/tally/index.js'
import { yieldIfDue } from '../engine/yield.js'
import { QuorateError } from '../error.js'
import { countField } from '../network/envelope.js'
import { readJson, writeJson } from '../storage/json.js'
import { damagedError } from '../storage/storage.js'
import { Bell } from './bell.js'
import { type Core, keysOf } from './core.js'
import type { Station } from './station.js'
import { CHUNK_BYTES, LONGEST_MS, type Message, packList, unpackList, VERSION } from './wire.js'

/** Losing a cursor only repeats some reading, so it is stored once in so many records. */
const CURSOR_STRIDE = 64
const FIRST_WAIT_MS = 250
/** For what is copied, in equal parts for the other holders. In memory a record takes up to about six times its size. */
const BUDGET_BYTES = 128 * 1024 * 1024
/** However short a record is, it takes a place in the store. */
const LEAST_CHARGE = 128

interface Cursors {
  readonly version: number
  /** How many of each holder's records this one has read. */
  readonly read: Record<string, number>
  /** How much of the budget each holder's news has taken. */
  charged?: Record<string, number>
}

/** A holder's register with its stored records, which the group's holders copy from each other. */
export class Journal {
  readonly register: Register
  readonly #station: Station
  readonly #prefix: string
  readonly #unsaved: Uint8Array[] = []
  readonly #pulls = new Map<string, Promise<boolean>>()
  #cursors: Cursors = { version: VERSION, read: {} }
  #saved = 0
  #saving: Promise<unknown> = Promise.resolve()

  private constructor(station: Station, core: Core) {
    this.#station = station
    this.#prefix = `tally/${station.groupId}/`
    this.register = new core.Register()
  }

  static async open(station: Station, core: Core): Promise<Journal> {
    const journal = new Journal(station, core)
    const { store } = station.session
    const { length } = await store.list(`${journal.#prefix}record/`)
    for (; journal.#saved < length; journal.#saved++) {
      journal.register.load(await journal.#read(journal.#saved))
      await yieldIfDue()
    }
    journal.#cursors = (await readJson<Cursors>(store, `${journal.#prefix}cursors`, VERSION)) ?? journal.#cursors
    return journal
  }

  /** Resolves once this record and all before it are durable. One that fails is tried again by the next call. */
  save(record?: Uint8Array): Promise<void> {
    if (record !== undefined) this.#unsaved.push(record)
    const saved = this.#saving.then(async () => {
      for (; this.#unsaved.length > 0; this.#saved++) {
        await this.#station.session.store.set(`${this.#prefix}record/${this.#saved}`, this.#unsaved[0])
        this.#unsaved.shift()
      }
    })
    this.#saving = saved.catch(() => undefined)
    return saved
  }

  /** Copies what another holder has recorded until now. Gives false if that did not succeed. */
  pull(holder: string, timeout: number): Promise<boolean> {
    const earlier = this.#pulls.get(holder) ?? Promise.resolve(true)
    const deadline = performance.now() + timeout
    const pull = earlier.then(() => this.#copy(holder, timeout, deadline)).catch(() => false)
    this.#pulls.set(holder, pull)
    return pull
  }

  /** Answers another holder's pull. */
  async lend({ from, id, head }: Message): Promise<void> {
    const station = this.#station
    await station.catchUp(from, countField(head.epoch))
    if (!station.holders.includes(from)) return
    await this.#saving
    const [records, total] = [[] as Uint8Array[], this.#saved]
    for (let index = countField(head.start), bytes = 0; index < total && bytes < CHUNK_BYTES; index++) {
      records.push(await this.#read(index))
      bytes += records[records.length - 1].length
    }
    station.send(from, id, { type: 'records', total }, packList(records))
  }

  async #read(index: number): Promise<Uint8Array> {
    const record = await this.#station.session.store.get(`${this.#prefix}record/${index}`)
    if (record === undefined) throw damagedError("one of a tally's records is missing")
    return record
  }

  async #copy(holder: string, timeout: number, firstDeadline: number): Promise<boolean> {
    const { read } = this.#cursors
    const latest = performance.now() + LONGEST_MS
    // Time spent behind an earlier pull counts, so that a silent holder does not build up a queue.
    for (let deadline = firstDeadline; ;) {
      const start = read[holder] ?? 0
      const reply = await this.#request(holder, start, deadline - performance.now())
      if (reply === undefined || !this.#station.holders.includes(holder)) return false
      const total = countField(reply.head.total)
      const everyone = keysOf(this.#station.holders)
      let [end, hasNews] = [start, false]
      try {
        for (const record of unpackList(reply.body)) {
          if (this.#adopt(holder, record, everyone)) hasNews = true
          end++
          await yieldIfDue()
        }
      } finally {
        // What came before a refused record is kept, so its charge must be too.
        await this.save()
        // A holder with fewer records than were read from it was put back from an older copy.
        read[holder] = total < start ? 0 : end
        if (hasNews || Math.floor(start / CURSOR_STRIDE) !== Math.floor(read[holder] / CURSOR_STRIDE)) {
          await writeJson(this.#station.session.store, `${this.#prefix}cursors`, this.#cursors)
        }
      }
      if (read[holder] >= total) return true
      if (read[holder] === start) return false
      // Only news earns more time, since `total` is just the holder's word.
      if (hasNews) deadline = Math.min(performance.now() + timeout, latest)
    }
  }

  /** Gives whether the record had news. Throws if it has some, and the holder's part of the budget is spent. */
  #adopt(holder: string, record: Uint8Array, everyone: Uint8Array): boolean {
    const { holders, session } = this.#station
    if (!holders.includes(holder)) throw new QuorateError('STALE', 'The holder was removed.', { devices: [holder] })
    const charged = this.#charges(holders)
    const hasRoom = charged[holder] < BUDGET_BYTES / (holders.length - 1)
    const news = this.register.adopt(keyFromDeviceId(holder), record, everyone, session.group.threshold, hasRoom)
    for (const piece of unpackList(news)) {
      this.#unsaved.push(piece)
      charged[holder] += Math.max(piece.length, LEAST_CHARGE)
    }
    return news.length > 0
  }

  /** Honest holders pass a cheat's records on and are charged for them, so removing a holder clears all charges. */
  #charges(holders: string[]): Record<string, number> {
    let { charged = {} } = this.#cursors
    if (Object.keys(charged).some((id) => !holders.includes(id))) charged = {}
    for (const id of holders) charged[id] ??= 0
    return (this.#cursors.charged = charged)
  }

  async #request(holder: string, start: number, timeout: number): Promise<Message | undefined> {
    const station = this.#station
    const [id, bell] = [bytesToHex(randomBytes(8)), new Bell()]
    const ask = (): void => station.send(holder, id, { type: 'pull', epoch: station.session.group.epoch, start })
    let reply: Message | undefined
    const stops = [
      station.messages.add((message) => {
        if (message.from !== holder || message.id !== id || message.head.type !== 'records') return
        reply = message
        bell.ring()
      }),
      station.breaks.add((device) => void (device === holder && !station.isClosed && ask())),
      station.session.onClose(bell.ring),
    ]
    try {
      // A holder that is only just joining hears nothing yet, so it is asked again.
      const isOver = (): boolean => reply !== undefined || station.isClosed
      for (let left = timeout, wait = FIRST_WAIT_MS; left > 0 && !isOver(); left -= wait, wait *= 2) {
        if (station.isConnected(holder)) ask()
        await bell.until(isOver, Math.min(wait, left))
      }
      return reply
    } finally {
      for (const stop of stops) stop()
    }
  }
}
