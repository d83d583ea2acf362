import { bytesToHex, hexToBytes, randomBytes } from '@noble/hashes/utils.js'
import { QuorateError } from '../error.js'
import { readJson, writeJson } from '../storage/json.js'
import type { Store } from '../storage/storage.js'

const RECORD = 'identity'
const VERSION = 1

interface Stored {
  readonly version: number
  readonly name: string
  readonly seed: string
}

/** Loads a device's name and the seed of its Ed25519 key. Only empty storage gets a new one. */
export async function loadIdentity(
  store: Store,
  name: string | undefined,
): Promise<{ name: string; seed: Uint8Array }> {
  const stored = await readJson<Stored>(store, RECORD, VERSION)
  if (stored === undefined && (await store.list()).length > 0) {
    throw new QuorateError(
      'STORAGE',
      "This storage has data but no device's identity. Restore it, or use empty storage.",
    )
  }
  const identity = {
    version: VERSION,
    name: name ?? stored?.name ?? 'device',
    seed: stored?.seed ?? bytesToHex(randomBytes(32)),
  }
  if (identity.name !== stored?.name) await writeJson(store, RECORD, identity)
  return { name: identity.name, seed: hexToBytes(identity.seed) }
}
