import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex } from '@noble/hashes/utils.js'

import { isBytes } from '../input.js'
import { toLine, type AuditEntry, type AuditOutcome } from './format.js'

/** The part of an approval request that is logged. Its context is not: the requester can put anything there. */
export interface AuditedRequest {
  readonly id: string
  readonly group: string
  readonly from: string
  readonly fromName?: string
  readonly operation: string
  readonly items: readonly object[]
}

/** So that one huge request cannot push the rest of the log out. */
const MAX_ITEMS_LENGTH = 256 * 1024
const MAX_TEXT_LENGTH = 1024

/** A message to sign is plaintext, so only its hash is kept. */
function withoutBytes(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value
  if (isBytes(value)) return { sha256: bytesToHex(sha256(value)), length: value.length }
  if (Array.isArray(value)) return value.map(withoutBytes)
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withoutBytes(field)]))
}

export function entryLine(index: number, request: AuditedRequest, outcome: AuditOutcome, reason?: string): string {
  const items: Record<string, unknown>[] = []
  let length = 0
  for (const item of request.items) {
    const logged = withoutBytes(item) as Record<string, unknown>
    length += JSON.stringify(logged).length
    if (length > MAX_ITEMS_LENGTH) break
    items.push(logged)
  }
  return toLine({
    index,
    time: new Date().toISOString(),
    outcome,
    reason: reason?.slice(0, MAX_TEXT_LENGTH),
    operation: request.operation,
    request: request.id.slice(0, MAX_TEXT_LENGTH),
    group: request.group,
    from: request.from,
    fromName: request.fromName,
    items,
    omittedItems: request.items.length - items.length || undefined,
  } satisfies AuditEntry)
}
