// The audit log's text, shared by its writer and its verifier. docs/audit.md specifies it.
import { ed25519 } from '@noble/curves/ed25519.js'
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, hexToBytes, utf8ToBytes } from '@noble/hashes/utils.js'

import { keyFromDeviceId } from '../engine/device-id.js'

export const FORMAT = 'quorate-audit'
export const VERSION = 1
export const FIRST_HASH = '0'.repeat(64)

/** `withdrawn`: the requester gave up, or others answered, before this holder had decided. */
export type AuditOutcome = 'answered' | 'refused' | 'withdrawn'

export interface AuditEntry {
  /** Counts from 0, and goes on counting when old entries are dropped. */
  readonly index: number
  /** By the holder's clock, in ISO 8601. */
  readonly time: string
  readonly outcome: AuditOutcome
  readonly reason?: string
  readonly operation: string
  readonly request: string
  readonly group: string
  readonly from: string
  readonly fromName?: string
  /** The request's items, with `{ sha256, length }` in place of any bytes. */
  readonly items: readonly Readonly<Record<string, unknown>>[]
  /** How many more items there were than fit in an entry. */
  readonly omittedItems?: number
}

/** The first line of a stored segment or of an export. */
export interface Opening {
  readonly format: typeof FORMAT
  readonly version: number
  readonly device: string
  /** The chain's hash before the first entry that follows. */
  readonly previous: string
}

export const toLine = (value: object): string => JSON.stringify(value) + '\n'

export const openingLine = (device: string, previous: string): string =>
  toLine({ format: FORMAT, version: VERSION, device, previous } satisfies Opening)

export const nextHash = (previous: string, line: string): string => bytesToHex(sha256(utf8ToBytes(previous + line)))

// The prefixes keep these apart from each other, and from everything else that a device's key signs.
export const sealStatement = (hash: string): Uint8Array => utf8ToBytes(`quorate/audit/1/seal ${hash}`)
export const exportStatement = (previous: string, hash: string, time: string): Uint8Array =>
  utf8ToBytes(`quorate/audit/1/export ${previous} ${hash} ${time}`)

export function isSignedBy(device: string, statement: Uint8Array, signature: unknown): boolean {
  if (typeof signature !== 'string' || !/^[0-9a-f]{128}$/.test(signature)) return false
  return ed25519.verify(hexToBytes(signature), statement, keyFromDeviceId(device), { zip215: false })
}
