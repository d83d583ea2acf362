import { utf8ToBytes } from '@noble/hashes/utils.js'
import { QuorateError } from '../error.js'
import type { Store } from './storage.js'

interface Versioned {
  readonly version: number
}

export function writeJson<T extends Versioned>(store: Store, name: string, value: T): Promise<void> {
  return store.set(name, utf8ToBytes(JSON.stringify(value)))
}

/** Reads what {@link writeJson} wrote. The store vouches for the bytes, so only the version is checked. */
export async function readJson<T extends Versioned>(
  store: Store,
  name: string,
  version: T['version'],
): Promise<T | undefined> {
  const bytes = await store.get(name)
  if (bytes === undefined) return undefined
  let value: T
  let found: number
  try {
    value = JSON.parse(new TextDecoder().decode(bytes)) as T
    found = value.version
  } catch {
    // The parser's own message would quote the record, which may be secret.
    throw new QuorateError('STORAGE', `The stored record "${name}" is damaged.`)
  }
  if (found !== version) {
    throw new QuorateError('UNSUPPORTED_VERSION', `A later release of Quorate stored "${name}". Upgrade to open it.`)
  }
  return value
}
