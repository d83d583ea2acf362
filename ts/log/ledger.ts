import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, hexToBytes, randomBytes, utf8ToBytes } from '@noble/hashes/utils.js'
import type { Session } from '../device/session.js'
import { QuorateError } from '../error.js'
import { readJson, writeJson } from '../storage/json.js'
import { takingTurns } from '../turns.js'
import type { Archive } from './archive.js'
import { fileOf, type LogFiles } from './log-files.js'

const VERSION = 1

export interface Journal {
  readonly number: number
  readonly key: string
  /** The bytes of its file that were acknowledged, once that is final. A crash leaves it unknown. */
  readonly length?: number
}

interface State {
  readonly version: number
  readonly place: string | undefined
  /** How many batches this device has sealed, and the chain's hash then. */
  readonly batches: number
  readonly hash: string
  /** Oldest first. The first will be the next batch. */
  readonly journals: readonly Journal[]
  readonly nextJournal: number
  /** Identifies the batch that was made of the first journal, from just before that batch is stored. */
  readonly sealing?: string
}

/** A batch's header, which commits to the rest, is within its first kibibyte. */
function fingerprintOf(batch: Uint8Array): string {
  return bytesToHex(sha256(batch.subarray(0, 1024)))
}

/** The name, in the device's storage, of its record of the log in `files`. Undefined unless it is that log's writer. */
export async function recordName(session: Session, files: LogFiles): Promise<string | undefined> {
  const [device, id] = new TextDecoder().decode(await files.get('writer')).split(' ')
  return device === session.self && /^[0-9a-f]{32}$/.test(id) ? `log/${session.group.id}/${id}` : undefined
}

/** Makes this device the writer of a log that has no other. */
export async function claim(session: Session, archive: Archive): Promise<string> {
  const known = await recordName(session, archive.files)
  if (known !== undefined) return known
  await archive.refresh()
  const isTaken =
    archive.author === undefined ? (await archive.files.get('writer')) !== undefined : archive.author !== session.self
  if (isTaken)
    throw new QuorateError('DENIED', 'Another device writes this log. A log has one writer: use another name.')
  if ((await archive.files.numbers('journal')).length > 0) {
    throw new QuorateError(
      'STORAGE',
      'This log has unsealed records, but its writer file is missing or damaged. Put it back.',
    )
  }
  const id = bytesToHex(randomBytes(16))
  await archive.files.put('writer', utf8ToBytes(`${session.self} ${id}`))
  return `log/${session.group.id}/${id}`
}

/** What a writer keeps in its device's storage: the keys of its journals, and how far it has sealed. */
export class Ledger {
  readonly #session: Session
  readonly #name: string
  readonly #files: LogFiles
  readonly #inTurn = takingTurns()
  readonly #lengths = new Map<number, number>()
  #state: State

  private constructor(session: Session, name: string, files: LogFiles, state: State) {
    this.#session = session
    this.#name = name
    this.#files = files
    this.#state = state
  }

  /** Whether the log has unsealed records, and `files` is where they were written rather than a copy. */
  static async hasBacklog(session: Session, name: string, files: LogFiles): Promise<boolean> {
    const state = await readJson<State>(session.store, name, VERSION)
    return state !== undefined && state.journals.length > 0 && state.place === files.place
  }

  static async open(session: Session, name: string, archive: Archive): Promise<Ledger> {
    const { files, chain } = archive
    let state = await readJson<State>(session.store, name, VERSION)
    if (state === undefined) {
      await archive.refresh()
      state = {
        version: VERSION,
        place: files.place,
        batches: chain.count,
        hash: bytesToHex(chain.hash()),
        journals: [],
        nextJournal: 0,
      }
    }
    // A crash can leave behind a journal whose key is already erased.
    const { journals, nextJournal } = state
    for (const number of await files.numbers('journal')) {
      if (number < (journals[0]?.number ?? nextJournal)) await files.delete(fileOf('journal', number))
    }
    return new Ledger(session, name, files, state)
  }

  get journals(): readonly Journal[] {
    return this.#state.journals
  }

  /** It is stored with the next change, or by `flush`. */
  noteLength({ number }: Journal, length: number): void {
    this.#lengths.set(number, length)
  }

  lengthOf({ number, length }: Journal): number {
    return this.#lengths.get(number) ?? length ?? 0
  }

  async flush(): Promise<void> {
    if (this.#lengths.size > 0) await this.#update((state) => state)
  }

  noteSealing(batch: Uint8Array): Promise<void> {
    return this.#update((state) => ({ ...state, sealing: fingerprintOf(batch) }))
  }

  /** The file comes before its key, so that a journal that has a key and no file is known to be lost. */
  async addJournal(): Promise<Journal> {
    const journal = { number: this.#state.nextJournal, key: bytesToHex(randomBytes(32)) }
    await this.#files.put(fileOf('journal', journal.number), new Uint8Array())
    await this.#update((state) => ({
      ...state,
      journals: [...state.journals, journal],
      nextJournal: journal.number + 1,
    }))
    return journal
  }

  /** Whether the oldest journal's batch is already there, as after a crash. Fails if the files are not as this device left them. */
  async isAhead({ chain, files }: Archive): Promise<boolean> {
    const { batches, hash, sealing } = this.#state
    const newest = chain.count === batches + 1 ? await files.get(fileOf('batch', batches)) : undefined
    if (newest !== undefined && fingerprintOf(newest) === sealing) return true
    if (chain.count === batches && bytesToHex(chain.hash()) === hash) return false
    const found = `This device has sealed ${batches} batches of this log, and its files have ${chain.count} or were replaced.`
    throw new QuorateError('STORAGE', `${found} Put them back. The unsealed records are kept.`)
  }

  /** Erases the oldest journal's key, and then its file. */
  async retire({ chain }: Archive): Promise<void> {
    const [{ number }] = this.journals
    const sealed = { batches: chain.count, hash: bytesToHex(chain.hash()), sealing: undefined }
    await this.#update((state) => ({ ...state, ...sealed, journals: state.journals.slice(1) }))
    await this.#files.delete(fileOf('journal', number))
  }

  #update(change: (state: State) => State): Promise<void> {
    return this.#inTurn(async () => {
      const [changed, lengths] = [change(this.#state), new Map(this.#lengths)]
      const journals = changed.journals.map((journal) => ({
        ...journal,
        length: lengths.get(journal.number) ?? journal.length,
      }))
      const next = { ...changed, journals, place: this.#files.place }
      await writeJson(this.#session.store, this.#name, next)
      this.#state = next
      for (const number of lengths.keys()) this.#lengths.delete(number)
    })
  }
}

export function keyOf(journal: Journal): Uint8Array {
  return hexToBytes(journal.key)
}
