// A vault in IndexedDB: the same blobs as in a directory, and a count of the claims on them.
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { type IDBPDatabase, type IDBPObjectStore, openDB } from 'idb'

import { QuorateError } from '../error.js'
import { importSecret, KEY_BYTES } from '../storage/cipher.js'
import { checkHeader, type Protection, readHeader, writeHeader, wrongKindError } from '../storage/header.js'
import { damagedError, type Store } from '../storage/storage.js'
import { openVaultStore } from '../storage/vault-store.js'
import { type Blobs, Vault } from '../storage/vault.js'

const STORE: string = 'quorate'
const HEADER = 'quorate.header'
const KEY = 'quorate.key'
const TERMS: string = 'terms'
const KEPT_TERMS = 16

type Mode = 'readonly' | 'readwrite'
type Records = IDBPObjectStore<unknown, string[], string, 'readwrite'>
interface Stores {
  readonly records: Records
  readonly terms: Records
}

/** An unlocked database. Any number of tabs may have one, and one at a time may {@link Database.claim} it. */
export class Database {
  /** Differs once the database has been wiped and made again. */
  readonly id: string
  readonly #connection: IDBPDatabase
  readonly #secret: CryptoKey

  private constructor(connection: IDBPDatabase, header: Uint8Array, secret: CryptoKey) {
    this.id = `quorate/${bytesToHex(sha256(header).subarray(0, 16))}`
    this.#connection = connection
    this.#secret = secret
  }

  static async unlock(name: string, protection: Protection | undefined, signal?: AbortSignal): Promise<Database> {
    const connection: IDBPDatabase = await openDB(name, undefined, {
      upgrade: (created) => [STORE, TERMS].forEach((store) => created.createObjectStore(store)),
      // An app that deletes the database must not have to wait for every tab to close.
      blocking: () => connection.close(),
    })
    try {
      if (!connection.objectStoreNames.contains(TERMS) || !connection.objectStoreNames.contains(STORE)) {
        throw new QuorateError('STORAGE', 'Something else has an IndexedDB database of this name. Choose another.')
      }
      if ((await connection.count(STORE)) === 0) await create(connection, protection, signal)
      const header: unknown = await connection.get(STORE, HEADER)
      if (!(header instanceof Uint8Array)) throw damagedError(`${HEADER} is missing`)
      const secret = await readHeader(header, protection ?? (await ownKey(connection, header)), signal)
      return new Database(connection, header, secret)
    } catch (error) {
      connection.close()
      throw error
    }
  }

  /** The number of the latest claim, or 0. */
  async term(): Promise<number> {
    return ((await this.#transact('readonly', ({ terms }) => terms.getAllKeys())).at(-1) as number) ?? 0
  }

  /** Opens the vault. From now on an earlier claimant, such as a frozen tab, cannot write. */
  async claim(): Promise<{ term: number; open(release: () => Promise<void>): Promise<Store> }> {
    const term = (await this.term()) + 1
    await this.#transact('readwrite', ({ terms }) =>
      Promise.all([terms.add(null, term), terms.delete(IDBKeyRange.upperBound(term - KEPT_TERMS))]),
    )
    return { term, open: (release) => openVaultStore(this.#blobs(term), this.#secret, release) }
  }

  close(): void {
    this.#connection.close()
  }

  #blobs(term: number): Blobs {
    const change = async (apply: (records: Records) => Promise<unknown>[]): Promise<void> => {
      if ((await this.term()) !== term) throw new QuorateError('STORAGE', 'Another tab has taken this storage.')
      // If a later claim has come even so, adding its number fails, and undoes the change.
      await this.#transact('readwrite', ({ records, terms }) =>
        Promise.all([terms.add(null, term + 1), terms.delete(term + 1), ...apply(records)]),
      )
    }
    return {
      read: (name) => this.#transact('readonly', ({ records }) => records.get(name) as Promise<Uint8Array | undefined>),
      write: (name, bytes) => change((records) => [records.put(bytes, name)]),
      remove: (names) => change((records) => names.map((name) => records.delete(name))),
      list: () => this.#transact('readonly', ({ records }) => records.getAllKeys() as Promise<string[]>),
    }
  }

  #transact<Result>(mode: Mode, use: (stores: Stores) => Promise<Result>): Promise<Result> {
    return transact(this.#connection, mode, use).catch((error: unknown) => {
      // A wipe closes every connection.
      throw error instanceof DOMException && error.name === 'InvalidStateError' ? wipedError() : error
    })
  }
}

function wipedError(): QuorateError {
  return new QuorateError('STORAGE', "This site's storage was wiped. Open the device again, and pair it as a new one.")
}

/** `use` makes all of its requests at once. A transaction that waited on a frozen tab would hold up every other. */
async function transact<Result>(
  connection: IDBPDatabase,
  mode: Mode,
  use: (stores: Stores) => Promise<Result>,
): Promise<Result> {
  // By default a browser reports a write before it reaches the disk.
  const transaction = connection.transaction([STORE, TERMS], mode as 'readwrite', { durability: 'strict' })
  const outcome = Promise.all([
    use({ records: transaction.objectStore(STORE), terms: transaction.objectStore(TERMS) }),
    transaction.done,
  ])
  transaction.commit()
  return (await outcome)[0]
}

/** All in one transaction, so that two tabs that start together end with the same storage. */
async function create(connection: IDBPDatabase, given: Protection | undefined, signal?: AbortSignal): Promise<void> {
  const fresh = new Map<string, unknown>()
  const protection = given ?? {
    key: await crypto.subtle.generateKey({ name: 'AES-GCM', length: 256 }, false, ['encrypt', 'decrypt']),
  }
  if (given === undefined && 'key' in protection) fresh.set(KEY, protection.key)
  const secret = randomBytes(KEY_BYTES)
  try {
    const collector = { write: async (name: string, bytes: Uint8Array) => void fresh.set(name, bytes) }
    await Vault.create(collector as Blobs, await importSecret(secret))
    fresh.set(HEADER, await writeHeader(secret, protection, signal))
  } finally {
    secret.fill(0)
  }
  const add = ({ records }: Stores) => Promise.all([...fresh].map(([name, value]) => records.add(value, name)))
  await transact(connection, 'readwrite', add).catch(async (error: unknown) => {
    if ((await connection.count(STORE)) === 0) throw error
  })
}

async function ownKey(connection: IDBPDatabase, header: Uint8Array): Promise<Protection> {
  const key: unknown = await connection.get(STORE, KEY)
  if (key instanceof CryptoKey) return { key }
  throw wrongKindError(checkHeader(header))
}
