// Requests and grants in words. Whatever another device chose is in quotes, so that it cannot pass for ours.
import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'

import type { ApprovalRequest, ChangeItem, CiphertextItem, Grant, MessageItem } from '../index.js'
import { count, hex, isoTime, json } from './text.js'

const MAX_SHOWN_BYTES = 1024

function extent({ range, window }: Pick<CiphertextItem, 'range' | 'window'>): string {
  if (window) return ` from ${isoTime(window.from)} until ${isoTime(window.until)}`
  return range ? `, records ${range.start} to ${range.end - 1}` : ''
}

export function describeGrant(grant: Grant): string {
  const scope = grant.scope === 'labels' ? 'all whose label starts with' : `the ${grant.scope}`
  return `${grant.member} may read ${scope} ${json(grant.label)}${extent(grant)}; expires ${isoTime(grant.expires)}`
}

function describeCiphertext(item: CiphertextItem): string {
  const author = `${item.author}${item.authorKnown ? '' : ', who is not a known member'}`
  return `${item.kind} ${json(item.label)}${extent(item)}, by ${author}`
}

function describeMessage({ message, keyId }: MessageItem): string {
  const start = Buffer.from(message.subarray(0, MAX_SHOWN_BYTES))
  const content = isUtf8(message) ? json(start.toString()) : `0x${hex(start)}`
  const rest = message.length > start.length ? ' AND MORE' : ''
  const digest = createHash('sha256').update(message).digest('hex')
  return `${count(message.length, 'byte')}, SHA-256 ${digest}, with key ${keyId}: ${content}${rest}`
}

function describeChange(item: ChangeItem): string {
  switch (item.type) {
    case 'threshold':
      return `threshold ${item.threshold} of ${count(item.holders, 'holder')}`
    case 'key':
      return `${item.scheme} key ${json(item.name)}${item.publicKey ? `, public key ${hex(item.publicKey)}` : ''}`
    case 'recovery':
      return `recovery phrase with the fingerprint ${item.fingerprint}`
    case 'restored':
      return 'keys restored from a backup, which one device has seen whole'
    default:
      return `${item.type} ${item.role} ${item.id} ${json(item.name)}${item.type === 'remove' ? ', at once and for good' : ''}`
  }
}

function linesOf(request: ApprovalRequest): string[] {
  switch (request.operation) {
    case 'encrypt':
    case 'decrypt':
      return request.items.map(describeCiphertext)
    case 'sign':
      return request.items.map(describeMessage)
    case 'grant':
      return request.items.map(describeGrant)
    default:
      return request.items.map((item) => ('type' in item ? describeChange(item) : json(item)))
  }
}

/** A line for each distinct item. None is left out, since approving covers them all. */
export function describeItems(request: ApprovalRequest): string[] {
  const times = new Map<string, number>()
  for (const line of linesOf(request)) times.set(line, (times.get(line) ?? 0) + 1)
  return [...times].map(([line, number]) => (number > 1 ? `${number} times: ${line}` : line))
}
