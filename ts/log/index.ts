import { utf8ToBytes } from '@noble/hashes/utils.js'
import { keyName, type KeyOption, MAX_TIMEOUT_MS } from '../device/call-options.js'
import { Group } from '../device/group.js'
import { keyFromDeviceId } from '../engine/device-id.js'
import { QuorateError } from '../error.js'
import { type AbortOptions, asInteger, asOptions, asText, throwIfAborted } from '../input.js'
import type { Files, HasFiles } from '../storage/files.js'
import { Archive } from './archive.js'
import { Log } from './log.js'
import { LogFiles } from './log-files.js'

export type { Files } from '../storage/files.js'
export type { Log, LogGrantOptions, LogStatus, ReadOptions } from './log.js'
export type { LogEntry } from './reader.js'
export type { SealOptions } from './writer.js'

const MAX_NAME_BYTES = 64

export interface LogOptions extends AbortOptions, KeyOption {
  /** Public, and the label that holders' policies see. Up to 64 bytes. */
  readonly name: string
  /** Where its files go: `memoryStorage()`, `fileStorage(directory)`, `plainFiles(directory)` or your own. */
  readonly storage: Files | HasFiles
  /** If given, the log must be by the device with this id. */
  readonly author?: string
  /** The most records in a leaf, each of which costs a pairing. The default is 1. */
  readonly granularity?: number
  /** With a granularity above 1, grants start and end at multiples of these milliseconds. The default is 1,000. */
  readonly resolution?: number
  /** A batch is sealed when it has this many records, or 4 MiB. The default is 16,384. */
  readonly batchRecords?: number
  /** Or when its first record has waited for these milliseconds. The default is 60,000. */
  readonly batchAge?: number
}

const KEYS = [
  'name',
  'storage',
  'author',
  'granularity',
  'resolution',
  'batchRecords',
  'batchAge',
  'key',
  'signal',
] as const

/** Opens an append-only encrypted log. Any member may read it; the first to append is its one writer. */
export async function openLog(group: Group, options: LogOptions): Promise<Log> {
  const session = Group.sessionOf(group)
  const { storage, author, signal, ...given } = asOptions(options, 'The options', KEYS)
  throwIfAborted(signal)
  const name = asText(given.name, 'name')
  if (name === '' || utf8ToBytes(name).length > MAX_NAME_BYTES) {
    throw new QuorateError('INVALID_INPUT', `A log's name has 1 to ${MAX_NAME_BYTES} bytes.`)
  }
  const files = (storage as Partial<HasFiles> | undefined)?.files ?? (storage as Files | undefined)
  if (typeof files?.get !== 'function' || typeof files.list !== 'function') {
    throw new QuorateError(
      'INVALID_INPUT',
      "openLog needs `storage`, such as plainFiles(directory) from 'quorate/node'.",
    )
  }
  if (author !== undefined) keyFromDeviceId(author, 'author')
  const { logBatchEntries } = session.limits
  const settings = {
    key: keyName(given),
    granularity: asInteger(given.granularity ?? 1, 'granularity', 1, logBatchEntries),
    resolution: asInteger(given.resolution ?? 1000, 'resolution', 1, MAX_TIMEOUT_MS),
    batchRecords: asInteger(given.batchRecords ?? 16_384, 'batchRecords', 1, logBatchEntries),
    batchAge: asInteger(given.batchAge ?? 60_000, 'batchAge', 1, MAX_TIMEOUT_MS),
  }
  if (!session.group.keys().some((key) => key.scheme === 'key-tree' && key.name === settings.key)) {
    throw new QuorateError('INVALID_INPUT', "This group has no 'key-tree' key of that name. See group.keys().")
  }
  return Log.open(session, name, new Archive(session, new LogFiles(files, name), name, author), settings)
}
