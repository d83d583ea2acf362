// Where a device stores its part of each split AES key.
import { Group } from '../device/group.js'
import type { Session } from '../device/session.js'
import { deviceIdsFromKeys, keyFromDeviceId } from '../engine/device-id.js'
import type { Bindings, KeyFacts, SplitKey } from '../engine/generated/garbled/index.js'
import { loadCore } from './engine.js'

export interface CredentialKeyInfo {
  readonly name: string
  /** 32 hex digits. It stays the same through refreshes and restores. */
  readonly keyId: string
  readonly bits: 128 | 256
  /** The two devices that have a share each. */
  readonly holders: readonly string[]
  /** The one device that may use the key. */
  readonly client: string
}

const groupPrefix = ({ group }: Session): string => `garbled/${group.id}/`

/** @internal */
export const ownRecord = (session: Session, name: string): string => `${groupPrefix(session)}client/${name}`

/** @internal Each client has names of its own, so that none can overwrite another's key. */
export const heldRecords = (session: Session, client?: string): string =>
  `${groupPrefix(session)}held/${client === undefined ? '' : `${client}/`}`

/** @internal Consumes the facts. The id is empty for a key that has yet to be made. */
export function infoOf(facts: KeyFacts): CredentialKeyInfo {
  const [first, second, client] = deviceIdsFromKeys(facts.parties)
  const info = {
    name: facts.name,
    keyId: facts.keyId ?? '',
    bits: facts.bits as 128 | 256,
    holders: Object.freeze([first, second]),
    client,
  }
  facts.free()
  return info
}

/** @internal */
export async function loadKey(core: Bindings, { store, self }: Session, name: string): Promise<SplitKey | undefined> {
  const record = await store.get(name)
  try {
    return record && core.SplitKey.fromRecord(record, keyFromDeviceId(self))
  } finally {
    record?.fill(0)
  }
}

/** @internal What is public in a record. */
export async function readKey(
  core: Bindings,
  session: Session,
  name: string,
): Promise<(CredentialKeyInfo & { backup: Uint8Array }) | undefined> {
  const key = await loadKey(core, session, name)
  const found = key && { ...infoOf(key.facts()), backup: key.backup() }
  key?.free()
  return found
}

/** The keys of which this device is the client or a holder, each with its backup. */
export async function listCredentialKeys(
  group: Group,
): Promise<(CredentialKeyInfo & { readonly backup: Uint8Array })[]> {
  const [session, core] = [Group.sessionOf(group), await loadCore()]
  const names = await session.store.list(groupPrefix(session))
  const keys = await Promise.all(names.map((name) => readKey(core, session, name)))
  return keys.filter((key) => key !== undefined)
}
