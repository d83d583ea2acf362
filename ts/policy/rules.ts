// Rules for a holder's `approve`. Each is an `approve` function itself, so they mix with the app's own.
import { keyFromDeviceId } from '../engine/device-id.js'
import { QuorateError } from '../error.js'
import { asFunction, asInteger, asOptions, asText, invalid } from '../input.js'
import type { ApprovalRequest, Approve } from './request.js'

type Identified = string | { readonly id: string }

const idOf = (value: Identified): string => (typeof value === 'string' ? value : value?.id)

/** An empty list is likelier a slip than a wish, and would make `allOf` approve everything. */
function atLeastOne<Value>(values: Value[], helper: string): Value[] {
  if (values.length === 0) throw new QuorateError('INVALID_INPUT', `${helper} needs at least one argument.`)
  return values
}

function asRules(rules: Approve[], helper: string): Approve[] {
  return atLeastOne(rules, helper).map((rule) => asFunction(rule, `A rule in ${helper}`))
}

/** Approves if every rule does. Rules run in order, and stop at the first refusal. */
export function allOf(...rules: Approve[]): Approve {
  asRules(rules, 'allOf')
  return async (request) => {
    for (const rule of rules) if (request.signal.aborted || (await rule(request)) !== true) return false
    return true
  }
}

/** Approves if one rule approves the whole request. Rules run in order, so put the one that asks a person last. */
export function anyOf(...rules: Approve[]): Approve {
  asRules(rules, 'anyOf')
  return async (request) => {
    for (const rule of rules) if (!request.signal.aborted && (await rule(request)) === true) return true
    return false
  }
}

/** Approves whatever these devices ask. They are named by id, since a device chooses its own name. */
export function fromMember(...members: Identified[]): Approve {
  const ids = atLeastOne(members, 'fromMember').map(idOf)
  for (const id of ids) keyFromDeviceId(id, 'A member in fromMember')
  return ({ from }) => ids.includes(from)
}

/** Approves whatever is asked in these groups. */
export function inGroup(...groups: Identified[]): Approve {
  const ids = atLeastOne(groups, 'inGroup').map((group) => asText(idOf(group), "A group's id"))
  return ({ group }) => ids.includes(group)
}

export function forOperation(...operations: ApprovalRequest['operation'][]): Approve {
  for (const operation of atLeastOne(operations, 'forOperation')) asText(operation, 'An operation')
  return ({ operation }) => operations.includes(operation)
}

/** Approves if every item has a label that starts with one of the prefixes. A message to sign has no label. */
export function labelPrefix(...prefixes: string[]): Approve {
  for (const prefix of atLeastOne(prefixes, 'labelPrefix')) asText(prefix, 'A label prefix')
  const matches = (item: object): boolean => {
    const { label } = item as { label?: string }
    return label !== undefined && prefixes.some((prefix) => label.startsWith(prefix))
  }
  return ({ items }) => items.length > 0 && items.every(matches)
}

export interface RateLimitOptions {
  /** The most items in any one window. Each record in a batch's range is an item. */
  readonly items: number
  readonly windowMs: number
  /** Gives each requester an allowance of its own. By default they share one. */
  readonly perMember?: boolean
}

interface Allowance {
  used: number
  /** Oldest first. A Set, because taking from the front of a long array is slow. */
  readonly grants: Set<{ readonly at: number; readonly count: number }>
}

function countItems({ items }: ApprovalRequest): number {
  let count = 0
  for (const { range } of items as readonly { range?: { start: number; end: number } }[]) {
    count += range ? Math.max(1, range.end - range.start) : 1
  }
  return Math.max(1, count)
}

/** Approves a request if all of it fits in the allowance, and counts it then, whatever later rules say. */
export function rateLimit(options: RateLimitOptions): Approve {
  const settings = asOptions(options, "rateLimit's options", ['items', 'windowMs', 'perMember'])
  const limit = asInteger(settings.items, 'items', 1, Number.MAX_SAFE_INTEGER)
  const windowMs = asInteger(settings.windowMs, 'windowMs', 1, Number.MAX_SAFE_INTEGER)
  const { perMember = false } = settings
  if (typeof perMember !== 'boolean') throw invalid('perMember', 'true or false', perMember)
  const allowances = new Map<string, Allowance>()

  return (request) => {
    const owner = perMember ? request.from : ''
    const allowance = allowances.get(owner) ?? { used: 0, grants: new Set() }
    allowances.set(owner, allowance)

    // Setting the clock must not refill the allowance.
    const now = performance.now()
    for (const grant of allowance.grants) {
      if (now - grant.at < windowMs) break
      allowance.grants.delete(grant)
      allowance.used -= grant.count
    }

    const count = countItems(request)
    if (allowance.used + count > limit) return false
    allowance.grants.add({ at: now, count })
    allowance.used += count
    return true
  }
}
