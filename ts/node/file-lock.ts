import { spawnSync } from 'node:child_process'
import { createRequire } from 'node:module'

import { QuorateError } from '../error.js'

/** Whether it got the lock, or `undefined` if this way of locking does not exist here. */
type Locker = (descriptor: number) => boolean | undefined

const lockWithAddon: Locker = (descriptor) => {
  let addon: { tryLock(descriptor: number): boolean }
  try {
    addon = createRequire(import.meta.url)('fs-native-extensions') as typeof addon
  } catch {
    return undefined
  }
  return addon.tryLock(descriptor)
}

/** The addon has no build for Alpine or 32-bit ARM. The lock stays with our descriptor when the command exits. */
const lockWithCommand: Locker = (descriptor) => {
  if (process.platform !== 'linux') return undefined
  const env = { PATH: '/usr/bin:/bin' }
  const { error, status } = spawnSync('flock', ['-n', '3'], { env, stdio: ['ignore', 'ignore', 'ignore', descriptor] })
  return error ? undefined : status === 0
}

/**
 * Locks an open file until it is closed. The kernel holds the lock, so it ends the moment that its process does, and
 * never while that process is merely paused. Lock files with a timeout get one of the two wrong.
 */
export function tryLock(descriptor: number): boolean {
  // Linux keeps the two kinds of lock apart, so a process that has both ways takes both.
  const byAddon = lockWithAddon(descriptor)
  if (byAddon === false) return false
  const locked = lockWithCommand(descriptor) ?? byAddon
  if (locked === undefined) {
    const needs = 'the fs-native-extensions package, left out of any bundle, or on Linux the flock command'
    throw new QuorateError('UNSUPPORTED_PLATFORM', `File storage cannot be locked here. It needs ${needs}.`)
  }
  return locked
}
