import { QuorateError } from '../error.js'
import { quote } from '../text.js'

/** Where one holder stands in one call. */
export interface HolderStatus {
  readonly id: string
  readonly name: string
  outcome: 'open' | 'answered' | 'refused' | 'failed'
  /** Until when it is worth waiting for. */
  deadline: number
  /** Whether it has the present attempt's request. */
  asked: boolean
  nextPart: number
  waitedOnPerson: boolean
  /** Whether the app's `wake` has been asked for it. */
  woken?: boolean
  /** Stale replies and lost streams. Each doubles the rest before it is asked again. */
  setbacks: number
  restsUntil: number
  /** A sentence's end, after the holder's name. */
  reason?: string | undefined
}

function explain(holder: HolderStatus): string {
  const silence = holder.waitedOnPerson
    ? 'waited too long for a person.'
    : holder.asked
      ? 'did not answer in time.'
      : 'could not be reached.'
  return `${quote(holder.name)} ${holder.reason ?? silence}`
}

/** Why `needed` answers cannot be had. It is DENIED if the refusals are what stands in the way. */
export function quorumFailure(holders: readonly HolderStatus[], needed: number, now: number): QuorateError {
  const lost = holders.filter(
    ({ outcome, deadline }) => outcome !== 'answered' && (outcome !== 'open' || deadline <= now),
  )
  const refusers = lost.filter(({ outcome }) => outcome === 'refused')
  const isDenied = refusers.length > 0 && holders.length - lost.length + refusers.length >= needed
  const need = `This needs ${needed} other ${needed === 1 ? 'holder' : 'holders'}`
  const lead = isDenied ? `${need} to agree.` : `${need} to answer. Bring more of them online, and try again.`
  const devices = (isDenied ? refusers : lost).map(({ id }) => id)
  return new QuorateError(isDenied ? 'DENIED' : 'NO_QUORUM', [lead, ...lost.map(explain)].join(' '), { devices })
}
