import type { Session } from '../device/session.js'
import { owning } from '../quorum/core.js'
import { type Journal, keyOf, type Ledger } from './ledger.js'
import { fileOf, type LogFiles } from './log-files.js'

const COMMIT_BYTES = 1024 * 1024
const FIRST_BUFFER_BYTES = 1024

/** Entries that go to the disk in one write, and share its promise. */
export class Commit {
  readonly times: number[] = []
  readonly lengths: number[] = []
  readonly durable: Promise<void>
  resolve!: () => void
  reject!: (error: unknown) => void
  bytes = new Uint8Array(FIRST_BUFFER_BYTES)
  size = 0

  constructor() {
    this.durable = new Promise((resolve, reject) => Object.assign(this, { resolve, reject }))
  }

  hasRoomFor(record: Uint8Array, most: number): boolean {
    return this.times.length < most && this.size + record.length <= COMMIT_BYTES
  }

  add(record: Uint8Array, time: number): void {
    if (this.size + record.length > this.bytes.length) {
      const larger = new Uint8Array(Math.max(4 * this.bytes.length, this.size + record.length))
      larger.set(this.bytes)
      this.bytes = larger
    }
    this.bytes.set(record, this.size)
    this.size += record.length
    this.times.push(time)
    this.lengths.push(record.length)
  }
}

export interface OpenJournal {
  readonly journal: Journal
  entries: number
  recordBytes: number
  /** The bytes of the file that are known to be whole. */
  acknowledged: number
}

/** Writes commits to journals, each of which will be one batch. Calls must not overlap. */
export class Appender {
  /** The journal that is being filled. One that a crash or a failed write may have torn is never added to. */
  open: OpenJournal | undefined
  #firstUnclosed = 0
  readonly #session: Session
  readonly #files: LogFiles
  readonly #ledger: Ledger
  readonly #batchRecords: number

  constructor(session: Session, files: LogFiles, ledger: Ledger, batchRecords: number) {
    this.#session = session
    this.#files = files
    this.#ledger = ledger
    this.#batchRecords = batchRecords
    this.close()
  }

  /** Whether a journal is finished with. One that is being added to the ledger is not. */
  isClosed({ number }: Journal): boolean {
    return number < this.#firstUnclosed
  }

  close(): void {
    if (this.open !== undefined) this.#ledger.noteLength(this.open.journal, this.open.acknowledged)
    this.#firstUnclosed = (this.#ledger.journals.at(-1)?.number ?? -1) + 1
    this.open = undefined
  }

  async write({ times, lengths, bytes }: Commit): Promise<void> {
    for (let first = 0, offset = 0; first < times.length;) {
      const open = (this.open ??= await this.#start())
      const bytesLeft = this.#session.limits.logBatchBytes - open.recordBytes
      const most = Math.min(times.length, first + this.#batchRecords - open.entries)
      let [end, size] = [first, 0]
      while (end < most && size + lengths[end] <= bytesLeft) size += lengths[end++]
      if (end > first)
        await this.#add(open, times.slice(first, end), lengths.slice(first, end), bytes.subarray(offset, offset + size))
      if (end < times.length || open.entries === this.#batchRecords) this.close()
      first = end
      offset += size
    }
  }

  async #start(): Promise<OpenJournal> {
    return { journal: await this.#ledger.addJournal(), entries: 0, recordBytes: 0, acknowledged: 0 }
  }

  async #add(open: OpenJournal, times: number[], lengths: number[], bytes: Uint8Array): Promise<void> {
    try {
      const entries = new this.#session.core.exports.LogEntries(
        new Float64Array(times),
        new Uint32Array(lengths),
        bytes,
      )
      const frame = await owning(entries, () => entries.frame(keyOf(open.journal), open.acknowledged))
      await this.#files.append(fileOf('journal', open.journal.number), frame)
      open.acknowledged += frame.length
      open.entries += times.length
      open.recordBytes += bytes.length
    } catch (error) {
      this.close()
      throw error
    }
  }
}
