import { sealBatch } from '../device/batch.js'
import type { CallOptions } from '../device/call-options.js'
import type { Session } from '../device/session.js'
import { yieldIfDue } from '../engine/yield.js'
import { abortable } from '../input.js'
import { owning } from '../quorum/core.js'
import { takingTurns } from '../turns.js'
import { Appender, type Commit } from './appender.js'
import type { Archive } from './archive.js'
import { type Journal, keyOf, Ledger } from './ledger.js'
import { fileOf } from './log-files.js'

const FIRST_RETRY_MS = 1000
const LAST_RETRY_MS = 60_000

export interface WriterSettings {
  readonly key: string
  readonly granularity: number
  readonly resolution: number
  readonly batchRecords: number
  readonly batchAge: number
}

export interface SealOptions extends CallOptions {
  /** Seals what can still be read of a damaged or missing journal, and gives the rest up. */
  readonly salvage?: boolean
}

/** The one writer of a log: journals its commits, and seals journals whenever a quorum is there. */
export class Writer {
  readonly archive: Archive
  /** Why the last try at sealing failed, until one succeeds. */
  error: unknown
  readonly #session: Session
  readonly #settings: WriterSettings
  readonly #ledger: Ledger
  readonly #appender: Appender
  readonly #writing = takingTurns()
  readonly #sealing = takingTurns()
  readonly #stopped = new AbortController()
  readonly #stopListening: () => void
  #ageTimer: ReturnType<typeof setTimeout> | undefined
  #retryTimer: ReturnType<typeof setTimeout> | undefined
  #retryDelay = FIRST_RETRY_MS
  #isCatchingUp = false

  private constructor(session: Session, archive: Archive, ledger: Ledger, settings: WriterSettings) {
    this.archive = archive
    this.#session = session
    this.#settings = settings
    this.#ledger = ledger
    this.#appender = new Appender(session, archive.files, ledger, settings.batchRecords)
    this.#stopListening = session.link.onConnect(() => this.#catchUp())
    this.#catchUp()
  }

  static async open(session: Session, record: string, archive: Archive, settings: WriterSettings): Promise<Writer> {
    return new Writer(session, archive, await Ledger.open(session, record, archive), settings)
  }

  /** Journals that wait to be sealed, the one that is being filled included. */
  get backlog(): number {
    return this.#ledger.journals.length
  }

  write(commit: Commit): Promise<void> {
    return this.#writing(async () => {
      const before = this.#appender.open
      await this.#appender.write(commit).finally(() => {
        if (this.#appender.open !== before) this.#restartAge()
        if (this.#retryTimer === undefined) this.#catchUp()
      })
    })
  }

  /** Resolves once everything that was written before the call is in a batch. */
  async seal({ salvage = false, ...options }: SealOptions): Promise<void> {
    await this.#closeJournal()
    const last = this.#ledger.journals.findLast((journal) => this.#appender.isClosed(journal))?.number ?? -1
    try {
      await abortable(
        this.#sealing(() => this.#sealThrough(last, options, salvage)),
        options.signal,
      )
    } finally {
      this.#catchUp()
    }
  }

  async stop(): Promise<void> {
    this.#stopped.abort()
    this.#stopListening()
    clearTimeout(this.#ageTimer)
    clearTimeout(this.#retryTimer)
    await Promise.all([this.#writing, this.#sealing].map((inTurn) => inTurn(async () => undefined)))
    this.#appender.close()
    await this.#ledger.flush()
  }

  #closeJournal(): Promise<void> {
    return this.#writing(async () => {
      this.#appender.close()
      this.#restartAge()
    })
  }

  /** While older journals wait for a quorum, an old one stays open, so that an outage makes few batches. */
  #restartAge(): void {
    clearTimeout(this.#ageTimer)
    if (this.#appender.open === undefined || this.#stopped.signal.aborted) return
    this.#ageTimer = setTimeout(() => {
      if (this.backlog > 1) this.#restartAge()
      else void this.#closeJournal().then(() => this.#catchUp())
    }, this.#settings.batchAge)
  }

  #nextToSeal(): Journal | undefined {
    return this.#ledger.journals.slice(0, 1).find((journal) => this.#appender.isClosed(journal))
  }

  #catchUp(): void {
    if (this.#isCatchingUp || this.#stopped.signal.aborted || this.#nextToSeal() === undefined) return
    this.#isCatchingUp = true
    clearTimeout(this.#retryTimer)
    this.#retryTimer = undefined
    const retry = (): void => {
      this.#isCatchingUp = false
      if (this.#stopped.signal.aborted) return
      this.#retryTimer = setTimeout(() => {
        this.#retryTimer = undefined
        this.#catchUp()
      }, this.#retryDelay)
      this.#retryDelay = Math.min(2 * this.#retryDelay, LAST_RETRY_MS)
    }
    const goOn = (): void => {
      this.#isCatchingUp = false
      this.#retryDelay = FIRST_RETRY_MS
      this.#catchUp()
    }
    const through = this.#nextToSeal()?.number ?? -1
    this.#sealing(() => this.#sealThrough(through, {}, false)).then(goOn, retry)
  }

  async #sealThrough(last: number, options: CallOptions, salvage: boolean): Promise<void> {
    const signal = AbortSignal.any([this.#stopped.signal, ...(options.signal ? [options.signal] : [])])
    try {
      for (let next; (next = this.#nextToSeal()) !== undefined && next.number <= last;) {
        await this.#sealJournal(next, { ...options, signal, onProgress: undefined }, salvage)
        this.error = undefined
      }
      options.onProgress?.(1)
    } catch (error) {
      if (!signal.aborted) this.error = error
      // These journals will wait, so their lengths must outlive a crash. The first failure is the one to report.
      await this.#ledger.flush().catch(() => undefined)
      throw error
    }
  }

  /** The batch is durable before the journal's key is erased, so a crash at any step loses nothing. */
  async #sealJournal(journal: Journal, options: CallOptions, salvage: boolean): Promise<void> {
    const { archive } = this
    const { key, granularity, resolution } = this.#settings
    await archive.refresh()
    if (!(await this.#ledger.isAhead(archive))) {
      const written = await archive.files.get(fileOf('journal', journal.number))
      const acknowledged = written === undefined ? 1 : this.#ledger.lengthOf(journal)
      const entries = this.#session.core.exports.LogEntries.fromJournal(
        keyOf(journal),
        written ?? new Uint8Array(),
        acknowledged,
        salvage,
      )
      const draft = await owning(entries, async () => {
        await yieldIfDue()
        return entries.count > 0 ? archive.chain.draft(entries, granularity, resolution) : undefined
      })
      if (draft !== undefined) {
        const payload = draft.payload()
        const batch = await sealBatch(this.#session, draft.intoBatch(), [payload], key, options)
        await this.#ledger.noteSealing(batch)
        await archive.add(batch)
      }
    }
    await archive.writeIndex()
    await this.#ledger.retire(archive)
  }
}
