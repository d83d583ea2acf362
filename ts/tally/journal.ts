import { keyFromDeviceId, keysFromDeviceIds } from '../engine/device-id.js'
import type { Register } from '../engine/generated/tally/index.js'
import { QuorateError } from '../error.js'
import { countField } from '../network/envelope.js'
import { Copier } from './copier.js'
import type { Core } from './core.js'
import { Shelf } from './shelf.js'
import type { Station } from './station.js'
import { type Message, packList, unpackList } from './wire.js'

/** In memory it takes up to three times as much, which with the copies is all that a wasm module can have. */
const MAX_FIRST_HAND_BYTES = 2 ** 30

interface Pair<Part> {
  /** For what a holder saw for itself, on a committee. No other holder can add to that. */
  readonly firstHand: Part
  /** For what it copied, which may be a cheat's. */
  readonly secondHand: Part
}

/** A holder's register with its stored records, which the group's holders copy from each other. */
export class Journal {
  readonly register: Register
  readonly #station: Station
  readonly #shelves: Pair<Shelf>
  readonly #copiers: Pair<Copier>
  /** For each holder, the latest pull. Callers share it until it starts, so that no queue builds up. */
  readonly #pulls = new Map<string, { readonly done: Promise<boolean>; hasStarted: boolean }>()
  /** For each device that is being answered, the latest of its pulls that came meanwhile. */
  readonly #borrowers = new Map<string, Message | undefined>()

  private constructor(station: Station, register: Register, shelves: Pair<Shelf>, copiers: Pair<Copier>) {
    this.#station = station
    this.register = register
    this.#shelves = shelves
    this.#copiers = copiers
  }

  static async open(station: Station, core: Core): Promise<Journal> {
    const [{ session }, prefix, register] = [station, `tally/${station.groupId}/`, new core.Register()]
    const shelves = {
      firstHand: await Shelf.open(session.store, `${prefix}record/`, (record) => register.load(record)),
      secondHand: await Shelf.open(session.store, `${prefix}copied/`, (record) => register.loadCopied(record)),
    }
    const adopt = (holder: string, record: Uint8Array): number => {
      const everyone = keysFromDeviceIds(station.holders)
      const news = register.adopt(keyFromDeviceId(holder), record, everyone, session.group.threshold)
      for (const piece of unpackList(news)) shelves.secondHand.add(piece)
      return news.length
    }
    const options = { station, adopt, save: () => shelves.secondHand.save() }
    return new Journal(station, register, shelves, {
      firstHand: await Copier.open({ ...options, name: `${prefix}cursors`, secondHand: false }),
      secondHand: await Copier.open({ ...options, name: `${prefix}second-hand-cursors`, secondHand: true }),
    })
  }

  /** Call this before a request, whose records are then always stored. */
  requireRoom(): void {
    if (this.#shelves.firstHand.bytes < MAX_FIRST_HAND_BYTES) return
    const problem = "Its record of this group's tallies has reached 1 GiB."
    throw new QuorateError('LIMIT_EXCEEDED', `${problem} Make a new group for further ones.`)
  }

  /** Resolves once this holder's own record, and all before it, are durable. */
  save(record?: Uint8Array): Promise<void> {
    if (record !== undefined) this.#shelves.firstHand.add(record)
    return this.#shelves.firstHand.save()
  }

  /** Copies what another holder has recorded until now. Gives false if that did not succeed. */
  pull(holder: string): Promise<boolean> {
    const last = this.#pulls.get(holder)
    if (last?.hasStarted === false) return last.done
    const start = (): Promise<boolean> => {
      pull.hasStarted = true
      return this.#copy(holder).catch(() => false)
    }
    const pull = { done: Promise.resolve(last?.done).then(start), hasStarted: false }
    this.#pulls.set(holder, pull)
    return pull.done
  }

  /** Answers another holder's pulls, one at a time. */
  async lend(pull: Message): Promise<void> {
    const { from } = pull
    if (this.#borrowers.has(from)) return void this.#borrowers.set(from, pull)
    try {
      for (let next: Message | undefined = pull; next !== undefined; next = this.#borrowers.get(from)) {
        this.#borrowers.set(from, undefined)
        await this.#answer(next)
      }
    } finally {
      this.#borrowers.delete(from)
    }
  }

  async #copy(holder: string): Promise<boolean> {
    const { firstHand, secondHand } = this.#copiers
    const reply = await firstHand.copy(holder)
    if (reply === undefined) return false
    return (
      secondHand.hasRead(holder, countField(reply.head.copied ?? 0)) || (await secondHand.copy(holder)) !== undefined
    )
  }

  async #answer({ from, id, head }: Message): Promise<void> {
    const [station, { firstHand, secondHand }] = [this.#station, this.#shelves]
    await station.catchUp(from, countField(head.epoch))
    if (!station.holders.includes(from)) return
    const shelf = head.secondHand === true ? secondHand : firstHand
    const records = await shelf.read(countField(head.start))
    station.send(from, id, { type: 'records', total: shelf.count, copied: secondHand.count }, packList(records))
  }
}
