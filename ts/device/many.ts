import { QuorateError } from '../error.js'
import { asArray } from '../input.js'
import type { CallOptions } from './call-options.js'
import type { RunAll } from './coalescer.js'
import type { Report } from './decrypt.js'
import type { Session } from './session.js'

export type Settled = PromiseSettledResult<Uint8Array>

function naming(index: number, error: unknown): unknown {
  if (!(error instanceof QuorateError)) return error
  return new QuorateError(error.code, `Item ${index}: ${error.message}`, { devices: error.devices })
}

/** Runs a list as one request. Unless `settled` is set, the first bad item fails the call. */
export async function runMany<Given, Item>(
  session: Session,
  list: readonly Given[],
  options: CallOptions & { readonly settled?: boolean },
  take: (given: Given) => Item,
  run: RunAll<Item>,
): Promise<Uint8Array[] | Settled[]> {
  if (asArray(list, 'The list').length > session.limits.items) {
    throw new QuorateError('LIMIT_EXCEEDED', `One call takes at most ${session.limits.items} items. Split the list.`)
  }
  const outcomes = new Array<Settled | undefined>(list.length).fill(undefined)
  const report: Report = (index, outcome) => {
    if (outcome.status === 'rejected' && options.settled !== true) throw naming(index, outcome.reason)
    outcomes[index] = outcome
  }

  const taken: { item: Item; index: number }[] = []
  for (const [index, given] of list.entries()) {
    try {
      taken.push({ item: take(given), index })
    } catch (reason) {
      report(index, { status: 'rejected', reason })
    }
  }

  let failure: unknown
  try {
    if (taken.length === 0) options.onProgress?.(1)
    else
      await run(
        taken.map(({ item }) => item),
        options,
        (at, outcome) => report(taken[at].index, outcome),
      )
  } catch (error) {
    if (options.settled !== true || options.signal?.aborted) throw error
    failure = error
  }
  if (options.settled === true)
    return outcomes.map((outcome): Settled => outcome ?? { status: 'rejected', reason: failure })
  return (outcomes as PromiseFulfilledResult<Uint8Array>[]).map(({ value }) => value)
}
