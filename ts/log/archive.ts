import type { Session } from '../device/session.js'
import { deviceIdFromKey } from '../engine/device-id.js'
import type { LogChain } from '../engine/generated/device/index.js'
import { yieldIfDue } from '../engine/yield.js'
import { QuorateError } from '../error.js'
import { takingTurns } from '../turns.js'
import { fileOf, type LogFiles } from './log-files.js'

/** A log's sealed batches, and the chain that has been checked so far. That only ever grows. */
export class Archive {
  readonly files: LogFiles
  readonly chain: LogChain
  readonly #session: Session
  readonly expectedAuthor: string | undefined
  /** Pages that were made from batches here, and may have no file. */
  readonly #unwrittenPages = new Map<number, Uint8Array>()
  /** How many batches the index file had, when it was last read or written. */
  #indexed = 0
  readonly #inTurn = takingTurns()

  constructor(session: Session, files: LogFiles, name: string, author: string | undefined) {
    this.files = files
    this.chain = new session.core.exports.LogChain(name)
    this.#session = session
    this.expectedAuthor = author
  }

  get author(): string | undefined {
    const key = this.chain.author()
    return key && deviceIdFromKey(key)
  }

  /** Takes in the batches that have been added since the last time. */
  refresh(): Promise<void> {
    return this.#inTurn(() => this.#refresh())
  }

  /** Stores the next batch. */
  add(batch: Uint8Array): Promise<void> {
    return this.#inTurn(async () => {
      await this.files.put(fileOf('batch', this.chain.count), batch)
      this.#push(batch)
    })
  }

  /** Writes the files that spare a reader from reading every batch. */
  async writeIndex(): Promise<void> {
    for (const [number, page] of this.#unwrittenPages) {
      await this.files.put(fileOf('page', number), page)
      this.#unwrittenPages.delete(number)
    }
    const [index, { count }] = [this.chain.index(), this.chain]
    if (index !== undefined) await this.files.put('index', index)
    this.#indexed = count
  }

  /** The batches that have times in the window, in order, among those that were sealed when this began. */
  async *batchesIn(
    from: number,
    until: number,
  ): AsyncGenerator<{ number: number; hash: Uint8Array; bytes: Uint8Array }> {
    const { count } = this.chain
    for (const page of this.chain.pagesIn(from, until)) {
      const summaries = page < this.chain.fullPages ? await this.#page(page) : undefined
      const wanted = this.chain.batchesIn(page, summaries, from, until).map((batch) => {
        const { number, hash } = batch
        batch.free()
        return { number, hash }
      })
      for (const { number, hash } of wanted.filter(({ number }) => number < count)) {
        const bytes = await this.files.get(fileOf('batch', number))
        if (bytes === undefined) throw this.files.missing(fileOf('batch', number))
        yield { number, hash, bytes }
      }
    }
  }

  async #page(number: number): Promise<Uint8Array> {
    const page = this.#unwrittenPages.get(number) ?? (await this.files.get(fileOf('page', number)))
    if (page !== undefined) return page
    const { code, message } = this.files.missing(fileOf('page', number))
    throw new QuorateError(code, `${message} Put it back, or delete the log's index file and open the log again.`)
  }

  async #refresh(): Promise<void> {
    const { chain, files } = this
    if (chain.count === 0) await this.#loadIndex()
    await this.#followBatches()
    // Without an index that is up to date, only a listing shows that batches go on after a missing one.
    const { count } = chain
    if ((count === 0 || count !== this.#indexed) && (await files.numbers('batch')).some((number) => number >= count)) {
      // The writer may have just added it.
      await this.#followBatches()
      if (chain.count === count) throw files.missing(fileOf('batch', count))
    }
    if (this.expectedAuthor !== undefined && (this.author ?? this.expectedAuthor) !== this.expectedAuthor) {
      throw new QuorateError('INVALID_CIPHERTEXT', "This log's author is not the one that was given.")
    }
  }

  async #loadIndex(): Promise<void> {
    const index = await this.files.get('index')
    try {
      if (index !== undefined) this.#keep(this.chain.loadIndex(this.#session.group.handle, index))
      this.#indexed = this.chain.count
    } catch (error) {
      // The batches say all that the index does, so a damaged one only costs time.
      if (!(error instanceof QuorateError && error.code === 'INVALID_CIPHERTEXT')) throw error
    }
  }

  async #followBatches(): Promise<void> {
    for (
      let batch;
      (batch = await this.files.get(fileOf('batch', this.chain.count))) !== undefined;
      await yieldIfDue()
    ) {
      this.#push(batch)
    }
  }

  #push(batch: Uint8Array): void {
    const { group, limits } = this.#session
    this.#keep(this.chain.push(group.handle, batch.subarray(0, limits.headerBytes), batch.length))
  }

  #keep(page: Uint8Array | undefined): void {
    if (page !== undefined) this.#unwrittenPages.set(this.chain.fullPages - 1, page)
  }
}
