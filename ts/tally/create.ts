import { hexToBytes } from '@noble/hashes/utils.js'
import { Group } from '../device/group.js'
import { QuorateError } from '../error.js'
import { asChoice, asInteger, asText } from '../input.js'
import { using } from '../membership/core.js'
import type { KeyInfo } from '../membership/index.js'
import type { TallyScheme } from '../policy/tally-request.js'
import { type Core, loadCore, viewOf } from './core.js'
import { Service } from './service.js'
import type { Station } from './station.js'
import { checkTallyOptions, Tally } from './tally.js'
import type { TallyCallOptions, TallyOptions } from './types.js'

const MAX_UINT32 = 2 ** 32 - 1
/** For each place that a holder is from the start of the roster. */
const LULL_MS = 200
const LONGEST_LULL_MS = 1000

/** Opens the group's tally with these settings, and has the holders make its key if there is none yet. */
export async function createTally(group: Group, options: TallyOptions): Promise<Tally> {
  const service = Service.of(Group.sessionOf(group))
  const given = checkTallyOptions(options, ['scheme', 'max', 'name', 'minCount'])
  const { scheme: chosen, max, name = 'default', minCount = 2, ...call } = given
  const scheme = asChoice(chosen, 'scheme', ['elgamal', 'ring-lwe'])
  const bounds = [asInteger(max, 'max', 1, MAX_UINT32), asInteger(minCount, 'minCount', 1, MAX_UINT32)] as const
  const core = await loadCore()
  const keyName = using(new core.Settings(scheme, asText(name, 'name'), ...bounds), (settings) => settings.keyName)
  const key = await findOrMakeKey(service, core, scheme, keyName, call)
  const tally = new Tally(service, core, key, await publicKeyOf(service, core, key, call))
  call.onProgress?.(1)
  return tally
}

async function findOrMakeKey(
  { station }: Service,
  core: Core,
  scheme: TallyScheme,
  name: string,
  { signal, timeout }: TallyCallOptions,
): Promise<KeyInfo> {
  const { session } = station
  const find = () => session.group.keys().find((key) => key.current && key.scheme === scheme && key.name === name)
  const known = find()
  if (known !== undefined) return known
  core.requireHonestMajority(session.group.threshold, station.holders.length)
  if (!station.holders.includes(session.self)) {
    // A holder may be making it at this moment.
    await station.changes.until(() => find() !== undefined, timeout ?? session.timeout, signal)
    const made = find()
    if (made !== undefined) return made
    throw new QuorateError('DENIED', 'The group has no tally with those settings, and only a holder can make one.')
  }
  await giveWay(station, () => find() !== undefined, signal)
  try {
    return find() ?? (await session.group.createKey({ scheme, name, signal, timeout }))
  } catch (error) {
    // Another call may have made the same key first.
    const made = station.isClosed || signal?.aborted === true ? undefined : find()
    if (made === undefined) throw error
    return made
  }
}

/** Holders that all start at once would each propose the same key, and prompt for it, so later ones wait for a lull. */
async function giveWay(station: Station, isMade: () => boolean, signal: AbortSignal | undefined): Promise<void> {
  const { session } = station
  const lull = Math.min(LONGEST_LULL_MS, LULL_MS * station.holders.indexOf(session.self))
  for (const deadline = performance.now() + session.timeout; lull > 0 && performance.now() < deadline;) {
    const { epoch } = session.group
    if (await station.changes.until(isMade, lull, signal)) return
    if (session.group.epoch === epoch && session.group.status().pending === undefined) return
  }
}

/** The holders compute a lattice key's public half on request. A device keeps it, so that it asks only once. */
async function publicKeyOf(service: Service, core: Core, { id }: KeyInfo, call: TallyCallOptions): Promise<Uint8Array> {
  const { session, groupId } = service.station
  const [keyId, record] = [hexToBytes(id), `tally/${groupId}/public-key/${id}`]
  const known = core.publicKeyInRoster(viewOf(session, keyId)) ?? (await session.store.get(record))
  if (known !== undefined) return known
  const publicKey = await service.perform(
    core,
    {
      keyId,
      request: (key) => core.Request.forPublicKey(key),
      answer: (request, key, committee) => request.publicKey(key, committee),
    },
    { ...call, onProgress: (fraction) => call.onProgress?.(0.99 * fraction) },
  )
  await session.store.set(record, publicKey)
  return publicKey
}
