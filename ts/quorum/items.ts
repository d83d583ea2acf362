import { bytesToHex } from '@noble/hashes/utils.js'
import type { Inquiry } from '../engine/generated/device/index.js'
import { yieldIfDue } from '../engine/yield.js'
import type { GroupMembership } from '../membership/index.js'
import type { CiphertextItem, CiphertextRequest, SignRequest } from '../policy/request.js'
import { takeInfo } from './core.js'

const KEY_ID_BYTES = 16

export type Subject = Pick<CiphertextRequest, 'operation' | 'items'> | Pick<SignRequest, 'operation' | 'items'>

/** What a request is about, as a policy is shown it. */
export async function subjectOf(inquiry: Inquiry, group: GroupMembership): Promise<Subject> {
  const { operation, itemCount } = inquiry
  if (operation === 'sign') {
    const bytes = inquiry.toSign() ?? new Uint8Array()
    return {
      operation,
      items: [{ keyId: bytesToHex(bytes.subarray(0, KEY_ID_BYTES)), message: bytes.slice(KEY_ID_BYTES) }],
    }
  }
  const [start = 0, end] = inquiry.range() ?? []
  const items: CiphertextItem[] = []
  for (let index = 0; index < itemCount; index++) {
    const { label, author, scheme, keyId, count } = takeInfo(inquiry.describe(index))
    const item = { label, author, authorKnown: inquiry.isAuthorKnown(group.handle, index), scheme, keyId }
    items.push(count === undefined ? item : { ...item, range: { start, end: end ?? count } })
    if (index % 256 === 255) await yieldIfDue()
  }
  return { operation, items }
}
