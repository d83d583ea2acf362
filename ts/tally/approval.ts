// Turns a checked request into the questions that a holder's policy is asked.
import { bytesToHex } from '@noble/hashes/utils.js'
import { deviceIdsFromKeys } from '../engine/device-id.js'
import type { Request, Review } from '../engine/generated/tally/index.js'
import type { TallyAuthorRequest, TallyQueryRequest, TallyQuestion } from '../policy/tally-request.js'
import { stepsFrom } from './shared.js'
import type { TallySettings } from './types.js'

export type Subject = Pick<TallyQueryRequest, 'operation' | 'items'> | Pick<TallyAuthorRequest, 'operation' | 'items'>

function questionOf(request: Request): TallyQuestion {
  const [reveals, numbers] = [request.kind(), request.numbers()]
  if (reveals === 'sum') return { reveals }
  if (reveals === 'exceeds') return { reveals, limits: [...numbers] }
  return { reveals: 'custom', steps: stepsFrom(numbers), outputs: [...request.outputs()] }
}

/** Each must be approved. A public key reveals nothing, so it has none. */
export function subjectsOf(request: Request, { name, scheme }: TallySettings, review: Review): Subject[] {
  const key = { tally: name, keyId: bytesToHex(request.keyId()), scheme }
  const itemsFor = (authors: Uint8Array) => deviceIdsFromKeys(authors).map((author) => ({ ...key, author }))
  const kind = request.kind()
  if (kind === 'public-key') return []
  if (kind === 'enrol' || kind === 'revoke') return [{ operation: `tally-${kind}`, items: itemsFor(request.authors()) }]

  const { counts, toEnrol } = review
  const authors = deviceIdsFromKeys(review.authors).map((id, at) => ({ id, count: counts[at] }))
  const count = counts.reduce((sum, each) => sum + each, 0)
  const query: Subject = {
    operation: 'tally',
    items: [{ ...key, ...questionOf(request), count, slots: request.slots(), authors }],
  }
  return toEnrol.length > 0 ? [{ operation: 'tally-enrol', items: itemsFor(toEnrol) }, query] : [query]
}
