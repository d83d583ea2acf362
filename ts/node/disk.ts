// Durable writes, and reads that trust nothing about what a name stands for.
import { constants, type FileHandle, mkdir, open, rename, rm, stat, writeFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

import { QuorateError } from '../error.js'
import { asText } from '../input.js'

export const PRIVATE_FILE = 0o600
export const PRIVATE_DIRECTORY = 0o700

export function asPath(value: string | URL, what: string): string {
  const path = value instanceof URL && value.protocol === 'file:' ? fileURLToPath(value) : asText(value, what)
  if (path === '') throw new QuorateError('INVALID_INPUT', `${what} must not be empty.`)
  return resolve(path)
}

export function undefinedIfMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error
}

/** Makes the directory's names durable. Windows has no such call. */
export async function syncDirectory(directory: string): Promise<void> {
  if (process.platform === 'win32') return
  const handle = await open(directory, 'r')
  await handle.sync().finally(() => handle.close())
}

/** Durably, with its parents. Node's `recursive` would try for ever where none can be made, as under /proc. */
export async function makeDirectory(directory: string): Promise<void> {
  const exists = async (): Promise<boolean> => (await stat(directory).catch(undefinedIfMissing))?.isDirectory() === true
  if (await exists()) return
  const parent = dirname(directory)
  if (parent !== directory) await makeDirectory(parent)
  await mkdir(directory, PRIVATE_DIRECTORY).catch(async (error: unknown) => {
    if (!(await exists())) throw error
  })
  await syncDirectory(parent)
}

/** Without O_NONBLOCK, opening a named pipe would wait for ever. */
export async function openRegularFile(path: string, flags: number, maxBytes: number): Promise<FileHandle> {
  const file = await open(path, flags | constants.O_NONBLOCK, PRIVATE_FILE)
  try {
    const stats = await file.stat()
    if (stats.isFile() && stats.size <= maxBytes) return file
    throw new QuorateError('STORAGE', `${path} is not a regular file of at most ${maxBytes} bytes.`)
  } catch (error) {
    await file.close()
    throw error
  }
}

/** Undefined if there is no such file. */
export async function readRegularFile(path: string, maxBytes: number): Promise<Uint8Array | undefined> {
  const file = await openRegularFile(path, constants.O_RDONLY, maxBytes).catch(undefinedIfMissing)
  try {
    return await file?.readFile()
  } finally {
    await file?.close()
  }
}

/** Atomic and durable. `unfinished` is a path beside `path` at which nothing exists, not even a link. */
export async function replaceFile(path: string, bytes: Uint8Array, unfinished: string): Promise<void> {
  try {
    await writeFile(unfinished, bytes, { flag: 'wx', mode: PRIVATE_FILE, flush: true })
    await rename(unfinished, path)
  } catch (error) {
    await rm(unfinished, { force: true })
    throw error
  }
  await syncDirectory(dirname(path))
}
