import { hex } from '@scure/base'

import type { Link } from '../network/link.js'
import type { ChangeRequest } from '../policy/request.js'
import type { Prompt, Snapshot } from './core.js'
import type { ChangeItem } from './types.js'

function itemsOf({ operation, add, remove, keys, next }: Prompt, group: Snapshot): ChangeItem[] {
  const holders = next.members.filter(({ role }) => role === 'holder').length
  const threshold: ChangeItem = { type: 'threshold', threshold: next.threshold, holders }
  const recovery: ChangeItem[] = next.recovery === undefined ? [] : [{ type: 'recovery', fingerprint: next.recovery }]
  switch (operation) {
    case 'join': {
      const members = next.members.map((member) => ({ type: 'member', ...member }) as const)
      const restored: ChangeItem[] = next.restored ? [{ type: 'restored' }] : []
      return [...members, threshold, ...recovery, ...restored]
    }
    case 'reshare': {
      const removed = remove.map((id) => {
        const name = group.revoked.find((revoked) => revoked.id === id)?.name ?? ''
        return group.members.find((member) => member.id === id) ?? ({ id, name, role: 'holder' } as const)
      })
      return [
        ...removed.map((member) => ({ type: 'remove', ...member }) as const),
        ...add.map((member) => ({ type: 'add', ...member }) as const),
        threshold,
      ]
    }
    case 'set-recovery':
    case 'backup':
      return recovery
    default:
      return keys.map((key) => ({ type: 'key', ...key }))
  }
}

/** What `approve` is shown. */
export function requestFor(prompt: Prompt, group: Snapshot, link: Link, signal: AbortSignal): ChangeRequest {
  const { from, operation } = prompt
  const listedName = group.members.find(({ id }) => id === from)?.name
  // A group that this device is not in yet could call its proposer anything.
  const fromName = (group.standing === 'member' ? listedName : link.pairedName(from)) ?? listedName ?? ''
  return {
    id: hex.encode(prompt.id),
    group: group.id,
    from,
    fromName,
    operation,
    items: itemsOf(prompt, group),
    context: {},
    signal,
  }
}
