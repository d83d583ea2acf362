import { open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'

import type { Blobs } from '../storage/vault.js'

export const PRIVATE_FILE = 0o600
export const PRIVATE_DIRECTORY = 0o700

/** One name serves every write, since they come one at a time. */
export const UNFINISHED = 'quorate.unfinished'

export function undefinedIfMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error
}

/** Makes the directory's names durable. Windows has no such call. */
export async function syncDirectory(directory: string): Promise<void> {
  if (process.platform === 'win32') return
  const handle = await open(directory, 'r')
  await handle.sync().finally(() => handle.close())
}

export function fileBlobs(directory: string): Blobs {
  return {
    read: (name) => readFile(join(directory, name)).catch(undefinedIfMissing),
    list: () => readdir(directory),

    async write(name, bytes) {
      const unfinished = join(directory, UNFINISHED)
      try {
        await writeFile(unfinished, bytes, { flag: 'wx', mode: PRIVATE_FILE, flush: true })
        await rename(unfinished, join(directory, name))
      } catch (error) {
        await rm(unfinished, { force: true })
        throw error
      }
      await syncDirectory(directory)
    },

    async remove(names) {
      for (const name of names) await rm(join(directory, name), { force: true })
      await syncDirectory(directory)
    },
  }
}
