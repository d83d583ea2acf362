import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

import { fileStorage } from 'quorate/node'
import { describe, expect, it, onTestFinished } from 'vitest'

import { failure } from '../helpers/failure.js'
import { scratchDirectory } from '../helpers/scratch.js'
import { contentsOf } from './helpers.js'

/** Resolves once the writer has stored a number or has given up. */
async function startWriter(directory, nodeFlags = []) {
  const child = spawn(process.execPath, [...nodeFlags, join(import.meta.dirname, 'writer.js'), directory])
  const writer = { child, output: '', errors: '', closed: once(child, 'close') }
  writer.kill = () => (child.kill('SIGKILL'), writer.closed)
  onTestFinished(writer.kill)
  child.stdout.on('data', (text) => (writer.output += text))
  child.stderr.on('data', (text) => (writer.errors += text))
  await Promise.race([once(child.stdout, 'data'), writer.closed])
  return writer
}

describe('file storage across processes', () => {
  // Without addons, as on Alpine, only the flock command is left.
  const lockings = process.platform === 'linux' ? [[[]], [['--no-addons']]] : [[[]]]

  it.each(lockings)('stays locked by a paused process, and is free once it is killed (%j)', async (flags) => {
    const directory = scratchDirectory()
    const writer = await startWriter(directory, flags)
    writer.child.kill('SIGSTOP')
    await expect(fileStorage(directory).open()).rejects.toEqual(failure('STORAGE', /already open/))
    await writer.kill()
    expect(await contentsOf(fileStorage(directory))).toHaveProperty('count')
  })

  it('admits one of several processes that start together on a new directory', async () => {
    const directory = join(scratchDirectory(), 'new')
    const writers = await Promise.all([1, 2, 3].map(() => startWriter(directory)))
    const refused = writers.filter((writer) => writer.output === '')
    expect(refused.map((writer) => writer.errors)).toEqual(Array(2).fill(expect.stringContaining('already open')))
    await Promise.all(writers.map((writer) => writer.kill()))
  })

  it('keeps every finished write through kill -9', async () => {
    const directory = scratchDirectory()
    for (let delay = 0; delay < 24; delay += 3) {
      const writer = await startWriter(directory)
      await sleep(delay)
      await writer.kill()
      const acknowledged = Number(writer.output.trim().split('\n').at(-1))
      const { count } = await contentsOf(fileStorage(directory))
      expect([acknowledged, acknowledged + 1]).toContain(Number(count))
      expect(readdirSync(directory)).toHaveLength(4)
    }
  })
})
