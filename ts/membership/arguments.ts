import { keyFromDeviceId } from '../engine/device-id.js'
import type { Roll } from '../engine/generated/device/index.js'
import { QuorateError } from '../error.js'
import { asArray, asChoice, asInteger, asOptions, throwIfAborted } from '../input.js'
import { checkName } from '../text.js'
import type { Host } from './core.js'
import type { ChangeOptions, KeyScheme, Member, MemberRef } from './types.js'

const MAX_MEMBERS = 256
const MAX_TIMEOUT_MS = 2 ** 31 - 1

/** Refuses unknown options, and checks the two that every call has. */
export function checkOptions<Options extends ChangeOptions>(
  options: Options | undefined,
  known: readonly (keyof Options & string)[] = [],
): Partial<Options> {
  const checked = asOptions(options, 'The options', [...known, 'signal', 'timeout'])
  throwIfAborted(checked.signal)
  if (checked.timeout !== undefined) asInteger(checked.timeout, 'timeout', 1, MAX_TIMEOUT_MS)
  return checked
}

export function asThreshold(threshold: unknown): number {
  return asInteger(threshold, 'threshold', 2, MAX_MEMBERS)
}

export function asScheme(scheme: unknown): KeyScheme {
  return asChoice(scheme, 'scheme', ['dise', 'key-tree', 'atse', 'hise', 'hise-nodes', 'bls', 'elgamal', 'ring-lwe'])
}

export function asDevices(list: readonly MemberRef[] | undefined, what: string): Exclude<MemberRef, string>[] {
  if (asArray(list as readonly MemberRef[], what).length > MAX_MEMBERS) {
    throw new QuorateError('LIMIT_EXCEEDED', `A group has at most ${MAX_MEMBERS} members.`)
  }
  return Array.from(list ?? [], (ref) => {
    const device = typeof ref === 'object' && ref !== null ? ref : { id: ref }
    keyFromDeviceId(device.id, `Each of ${what}`)
    return device
  })
}

/** A device keeps the name and role that it has in `present`, unless it is given others. */
export function rollOf(
  host: Host,
  add: Exclude<MemberRef, string>[],
  remove: { id: string }[],
  present: Member[],
): Roll {
  const members = add.map(({ id, role, name }) => {
    const known = present.find((member) => member.id === id)
    return {
      id,
      role: asChoice(role ?? known?.role ?? 'holder', 'role', ['holder', 'writer', 'reader']),
      name: checkName(name ?? known?.name ?? (id === host.self ? host.name : host.link.pairedName(id)) ?? id),
    }
  })
  const roll = new host.engine.exports.Roll()
  for (const { id, role, name } of members) roll.add(keyFromDeviceId(id), role, name)
  for (const { id } of remove) roll.remove(keyFromDeviceId(id))
  return roll
}
