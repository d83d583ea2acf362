import { randomBytes } from 'node:crypto'
import { chmod, constants, open, readFile, rm, stat, writeFile, type FileHandle } from 'node:fs/promises'
import { dirname, join } from 'node:path'

import { QuorateError } from '../error.js'
import { asOptions, throwIfAborted } from '../input.js'
import type { HasFiles } from '../storage/files.js'
import { importSecret, KEY_BYTES } from '../storage/cipher.js'
import {
  asPassphrase,
  asStorageKey,
  checkHeader,
  readHeader,
  writeHeader,
  wrongKindError,
  type Protection,
} from '../storage/header.js'
import { damagedError, type DeviceStorage, type Store } from '../storage/storage.js'
import { openVaultStore, storageError } from '../storage/vault-store.js'
import { isUnused, ROOT, Vault, type Blobs } from '../storage/vault.js'
import * as files from './file-blobs.js'
import { asPath, makeDirectory, plainFiles } from './plain-files.js'
import { tryLock } from './file-lock.js'

/** Give one of these, or none for a key file inside the directory. */
export interface FileStorageOptions {
  readonly passphrase?: string
  /** A key that the platform keeps for you: 32 random bytes, or an AES-GCM CryptoKey. */
  readonly key?: Uint8Array | CryptoKey
  /** A file of at least 32 random bytes. New storage makes it if it is missing. */
  readonly keyFile?: string | URL
}

type KeySource = Protection | { readonly keyFile: string }

/** Also the file that is locked: unlike a lock file, it cannot be deleted to let a second process in. */
const HEADER = 'quorate.header'
const DEFAULT_KEY_FILE = 'quorate.key'
const MAX_KEY_FILE_BYTES = 65_536

/**
 * Encrypted storage in a directory, which is made if need be. With no option the key is kept in that directory, so
 * whoever can read all of it can read the shares.
 */
export function fileStorage(directory: string | URL, options?: FileStorageOptions): DeviceStorage & HasFiles {
  const path = asPath(directory, 'directory')
  const source = keySource(path, options)
  return {
    files: plainFiles(join(path, 'files')),
    async open(options) {
      throwIfAborted(options?.signal)
      return openDirectory(path, source, options?.signal).catch((cause) => Promise.reject(storageError(cause)))
    },
  }
}

function keySource(directory: string, value: FileStorageOptions | undefined): KeySource {
  const options = asOptions(value, "fileStorage's options", ['passphrase', 'key', 'keyFile'])
  if (Object.values(options).filter((option) => option !== undefined).length > 1) {
    throw new QuorateError('INVALID_INPUT', 'Give only one of passphrase, key and keyFile.')
  }
  if (options.passphrase !== undefined) return { passphrase: asPassphrase(options.passphrase) }
  if (options.key !== undefined) return { key: asStorageKey(options.key) }
  if (options.keyFile !== undefined) return { keyFile: asPath(options.keyFile, 'keyFile') }
  // An unset environment variable must not quietly leave the key beside the shares.
  const [unset] = Object.keys(options)
  if (unset) throw new QuorateError('INVALID_INPUT', `${unset} is undefined. Give it a value, or leave it out.`)
  return { keyFile: join(directory, DEFAULT_KEY_FILE) }
}

async function openDirectory(directory: string, source: KeySource, signal?: AbortSignal): Promise<Store> {
  await makeDirectory(directory)
  const blobs = files.fileBlobs(directory)
  const headerFile = await openHeaderFile(directory, blobs)
  try {
    if (!tryLock(headerFile.fd)) {
      throw new QuorateError('STORAGE', `The storage in ${directory} is already open, in this process or another.`)
    }
    await rm(join(directory, files.UNFINISHED), { force: true })
    const header = await headerFile.readFile()
    const secret =
      header.length === 0
        ? await create(directory, blobs, headerFile, source, signal)
        : await readHeader(header, await existingProtection(header, source), signal)
    throwIfAborted(signal)
    return await openVaultStore(blobs, secret, () => headerFile.close())
  } catch (error) {
    await headerFile.close()
    throw error
  }
}

/** Makes the file only for new storage, so that a failed open leaves a damaged directory as it was. */
async function openHeaderFile(directory: string, blobs: Blobs): Promise<FileHandle> {
  const path = join(directory, HEADER)
  const names = await blobs.list()
  if (names.includes(HEADER)) return open(path, constants.O_RDWR)
  if (names.some((name) => name === ROOT || name === DEFAULT_KEY_FILE) || !(await isUnused(blobs))) {
    // Another process may have made all of it since the listing.
    const late = await open(path, constants.O_RDWR).catch(files.undefinedIfMissing)
    if (late) return late
    throw damagedError(`${HEADER} is missing`)
  }
  // A directory that holds other things is the user's to manage.
  if (names.length === 0 && (await stat(directory)).uid === process.getuid?.()) {
    await chmod(directory, files.PRIVATE_DIRECTORY)
  }
  return open(path, constants.O_RDWR | constants.O_CREAT, files.PRIVATE_FILE)
}

/** The header is filled last, so a creation that is cut short leaves it empty, beside a root that was never used. */
async function create(
  directory: string,
  blobs: Blobs,
  headerFile: FileHandle,
  source: KeySource,
  signal?: AbortSignal,
): Promise<CryptoKey> {
  if (!(await isUnused(blobs))) throw damagedError(`${HEADER} is empty`)
  const secretBytes = randomBytes(KEY_BYTES)
  try {
    const secret = await importSecret(secretBytes)
    await Vault.create(blobs, secret)
    const protection = 'keyFile' in source ? await keyForNewStorage(source.keyFile, directory, blobs) : source
    await headerFile.writeFile(await writeHeader(secretBytes, protection, signal))
    await headerFile.sync()
    return secret
  } finally {
    secretBytes.fill(0)
  }
}

async function keyForNewStorage(keyFile: string, directory: string, blobs: Blobs): Promise<Protection> {
  const existing = await readKeyFile(keyFile)
  if (existing) return existing
  const key = randomBytes(KEY_BYTES)
  if (keyFile === join(directory, DEFAULT_KEY_FILE)) {
    await blobs.write(DEFAULT_KEY_FILE, key)
  } else {
    await writeFile(keyFile, key, { flag: 'wx', mode: files.PRIVATE_FILE, flush: true })
    await files.syncDirectory(dirname(keyFile))
  }
  return { key }
}

async function existingProtection(header: Uint8Array, source: KeySource): Promise<Protection> {
  if (!('keyFile' in source)) return source
  if (checkHeader(header) === 'passphrase') throw wrongKindError('passphrase')
  const protection = await readKeyFile(source.keyFile)
  if (protection) return protection
  const remedy = 'Put it back, or give the key or keyFile that the storage was made with.'
  throw new QuorateError('STORAGE', `The key file ${source.keyFile} is missing. ${remedy}`)
}

async function readKeyFile(path: string): Promise<Protection | undefined> {
  const stats = await stat(path).catch(files.undefinedIfMissing)
  if (!stats) return undefined
  if (!stats.isFile() || stats.size < KEY_BYTES || stats.size > MAX_KEY_FILE_BYTES) {
    throw new QuorateError('STORAGE', `The key file ${path} must hold ${KEY_BYTES} to ${MAX_KEY_FILE_BYTES} bytes.`)
  }
  return { key: await readFile(path) }
}
