import { concatBytes } from '@noble/hashes/utils.js'
import { totalLength } from '../bytes.js'
import { yieldIfDue } from '../engine/yield.js'
import { damagedError, type Store } from '../storage/storage.js'
import { CHUNK_BYTES, packList, unpackList } from './wire.js'

/** A stored value of this version is a list of records. Any other is one record. */
const PAGE_VERSION = 2
/** A page is stored again with each record until it has this much, since every stored value takes a file. */
const PAGE_BYTES = 16 * 1024

function recordsIn(page: Uint8Array): Uint8Array[] {
  try {
    return page[0] === PAGE_VERSION ? [...unpackList(page.subarray(1))] : [page]
  } catch {
    return []
  }
}

/** A stored list of records that only grows. Each page is named by the number of its first record. */
export class Shelf {
  readonly #store: Store
  readonly #prefix: string
  readonly #pageStarts: number[] = []
  readonly #unsaved: Uint8Array[] = []
  /** The records of the last page, while it has room. */
  #openPage: Uint8Array[] = []
  #count = 0
  #bytes = 0
  #saving: Promise<unknown> = Promise.resolve()

  private constructor(store: Store, prefix: string) {
    this.#store = store
    this.#prefix = prefix
  }

  static async open(store: Store, prefix: string, load: (record: Uint8Array) => void): Promise<Shelf> {
    const shelf = new Shelf(store, prefix)
    for (let pages = (await store.list(prefix)).length; pages > 0; pages--) {
      const records = await shelf.#readPage(shelf.#count)
      for (const record of records) load(record)
      shelf.#pageStarts.push(shelf.#count)
      shelf.#count += records.length
      shelf.#bytes += totalLength(records)
      await yieldIfDue()
    }
    return shelf
  }

  /** How many records are durable. */
  get count(): number {
    return this.#count
  }

  /** The size of all its records, durable or not. */
  get bytes(): number {
    return this.#bytes
  }

  /** The next {@link save} stores it. */
  add(record: Uint8Array): void {
    this.#bytes += record.length
    this.#unsaved.push(record)
  }

  /** Resolves once all that was added is durable. What fails is tried again by the next call. */
  save(): Promise<void> {
    const saved = this.#saving.then(async () => {
      while (this.#unsaved.length > 0) await this.#writePage()
    })
    this.#saving = saved.catch(() => undefined)
    return saved
  }

  /** Enough records to fill a message, from number `start` on. */
  async read(start: number): Promise<Uint8Array[]> {
    await this.#saving
    const [records, total] = [[] as Uint8Array[], this.#count]
    let page = this.#pageStarts.findLastIndex((first) => first <= start)
    for (let bytes = 0; start + records.length < total && bytes < CHUNK_BYTES; page++) {
      const first = this.#pageStarts[page]
      for (const record of (await this.#readPage(first)).slice(start + records.length - first, total - first)) {
        records.push(record)
        bytes += record.length
      }
    }
    return records
  }

  async #readPage(first: number): Promise<Uint8Array[]> {
    const page = await this.#store.get(this.#prefix + first)
    const records = page === undefined ? [] : recordsIn(page)
    if (records.length === 0) throw damagedError("one of a tally's records is missing")
    return records
  }

  async #writePage(): Promise<void> {
    const [records, kept] = [[...this.#openPage], this.#openPage.length]
    let bytes = totalLength(records)
    for (const record of this.#unsaved) {
      records.push(record)
      if ((bytes += record.length) >= PAGE_BYTES) break
    }
    const first = this.#count - kept
    await this.#store.set(this.#prefix + first, concatBytes(Uint8Array.of(PAGE_VERSION), packList(records)))
    if (kept === 0) this.#pageStarts.push(first)
    this.#count += this.#unsaved.splice(0, records.length - kept).length
    this.#openPage = bytes < PAGE_BYTES ? records : []
  }
}
