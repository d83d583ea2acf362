// A removal revokes at once and for good. If fewer than t of the holders that stay still work, the keys are lost.
import type { Proposal } from '../engine/generated/device/index.js'
import { QuorateError } from '../error.js'
import { abortable } from '../input.js'
import type { Host } from './core.js'
import type { Machine } from './machine.js'
import { Summons } from './summons.js'
import type { ChangeOptions, Member } from './types.js'

/** Empty if the proposal revokes no holder, or leaves t that are connected. */
function missingHolders({ self, link }: Host, machine: Machine, proposal: Proposal): Member[] {
  const revoked = machine.wouldRevoke(proposal)
  const holders = machine.snapshot.members.filter(({ role }) => role === 'holder')
  const staying = holders.filter(({ id }) => !revoked.includes(id))
  const absent = staying.filter(({ id }) => id !== self && !link.isConnected(id))
  return staying.length < holders.length && staying.length - absent.length < machine.snapshot.threshold ? absent : []
}

/** Gives the holders that would stay their time to connect. If it has to wait, it bars the others: they may be stolen. */
export async function awaitStayingHolders(
  host: Host,
  machine: Machine,
  proposal: Proposal,
  { signal, timeout = host.timeout }: ChangeOptions,
): Promise<void> {
  const missing = missingHolders(host, machine, proposal)
  if (missing.length === 0) return
  const refusal = new QuorateError('DENIED', 'It has been told to remove the requester.')
  for (const id of machine.wouldRevoke(proposal)) machine.barred.set(id, refusal)
  const stops: (() => void)[] = []
  const settled = new Promise<void>((resolve, reject) => {
    const summons = new Summons(host, machine.snapshot.id, 'reshare', timeout, resolve)
    summons.waitFor(missing)
    stops.push(
      () => summons.stop(),
      machine.failures.add(reject),
      host.link.onConnect(() => void (missingHolders(host, machine, proposal).length === 0 && resolve())),
    )
  })
  for (const { id } of missing) host.link.reach(id)
  await abortable(settled, signal).finally(() => stops.forEach((stop) => stop()))
}

/** Call this as the proposal takes effect, since another change may have come first. */
export function requireStayingHolders(host: Host, machine: Machine, proposal: Proposal): void {
  const devices = missingHolders(host, machine, proposal).map(({ id }) => id)
  if (devices.length === 0) return
  const problem = 'Nothing was removed, because too few of the holders that would stay are online.'
  const remedy = 'Bring them online. Use `force` only if you are sure that they still work, or the keys are lost.'
  throw new QuorateError('NO_QUORUM', `${problem} ${remedy}`, { devices })
}
