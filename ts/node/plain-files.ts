import { constants, mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

import { QuorateError } from '../error.js'
import { asText } from '../input.js'
import type { Files } from '../storage/files.js'
import { namesStartingWith } from '../storage/storage.js'
import { PRIVATE_DIRECTORY, PRIVATE_FILE, syncDirectory, undefinedIfMissing } from './file-blobs.js'

const SAFE_NAME = /^[a-z0-9_%-][a-z0-9._%-]*$/

export function asPath(value: string | URL, what: string): string {
  const path = value instanceof URL && value.protocol === 'file:' ? fileURLToPath(value) : asText(value, what)
  if (path === '') throw new QuorateError('INVALID_INPUT', `${what} must not be empty.`)
  return resolve(path)
}

export async function makeDirectory(directory: string): Promise<void> {
  const first = await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY })
  if (first === undefined || process.platform === 'win32') return
  for (let made = directory; made.length >= first.length; made = dirname(made)) await syncDirectory(dirname(made))
}

/** A directory of ordinary files, for logs. It is made when the first is written. */
export function plainFiles(directory: string | URL): Files {
  const place = asPath(directory, 'directory')
  const pathOf = (name: string): string => {
    if (!SAFE_NAME.test(name)) throw new QuorateError('INVALID_INPUT', 'That is not a name that a file may have here.')
    return join(place, name)
  }
  return {
    place,
    get: async (name) => readFile(pathOf(name)).catch(undefinedIfMissing),
    list: async (prefix) => namesStartingWith((await readdir(place).catch(undefinedIfMissing)) ?? [], prefix),
    async put(name, bytes) {
      const unfinished = `${pathOf(name)}.unfinished`
      await makeDirectory(place)
      await writeFile(unfinished, bytes, { mode: PRIVATE_FILE, flush: true })
      await rename(unfinished, pathOf(name))
      await syncDirectory(place)
    },
    append: async (name, bytes) =>
      writeFile(pathOf(name), bytes, { flag: constants.O_WRONLY | constants.O_APPEND, flush: true }),
    delete: async (name) => rm(pathOf(name), { force: true }),
  }
}
