import { fileStorage } from 'quorate/node'
import { describe, expect, it } from 'vitest'

import { memoryStorage } from '../../ts/storage/memory.js'
import { failure } from '../helpers/failure.js'
import { scratchDirectory } from '../helpers/scratch.js'
import { bytes, contentsOf, fill, using } from './helpers.js'

describe.each([
  ['memoryStorage', memoryStorage],
  ['fileStorage', () => fileStorage(scratchDirectory())],
])('%s', (_, newStorage) => {
  it('keeps values across a reopening, whatever their names', async () => {
    const storage = newStorage()
    const texts = { identity: 'a', 'group/0a': '', 'GROUP/0A': 'c', '../up': 'd', '\uFEFF鍵\0': 'e', constructor: 'f' }
    await fill(storage, texts)
    expect(Object.entries(await contentsOf(storage)).sort()).toEqual(Object.entries(texts).sort())
    await using(storage, async (store) => {
      expect(await store.get('absent')).toBeUndefined()
      expect(await store.list('group/')).toEqual(['group/0a'])
    })
  })

  it('applies calls in order without being awaited, and finishes them before closing', async () => {
    const storage = newStorage()
    const store = await storage.open()
    const calls = [
      store.set('a', new Uint8Array(1 << 20)),
      store.set('a', bytes('second')),
      store.get('a'),
      store.set('b', bytes('gone')),
      store.delete('b'),
      store.delete('never'),
      store.list(),
    ]
    await store.close()
    expect(await contentsOf(storage)).toEqual({ a: 'second' })
    const results = await Promise.all(calls)
    expect([results[2], results[6]]).toEqual([bytes('second'), ['a']])
  })

  it('shares no memory with its caller', async () => {
    await using(newStorage(), async (store) => {
      const value = Buffer.from('share')
      const written = store.set('a', value)
      value.fill(0)
      await written
      ;(await store.get('a')).fill(1)
      expect(await store.get('a')).toEqual(bytes('share'))
    })
  })

  it('is open once at a time, and a closed store has no hold on the next', async () => {
    const storage = newStorage()
    const first = await storage.open()
    await expect(storage.open()).rejects.toEqual(failure('STORAGE', /already open/))
    await first.close()
    await using(storage, async () => {
      await first.close()
      await expect(storage.open()).rejects.toEqual(failure('STORAGE'))
      await expect(first.set('a', bytes('x'))).rejects.toEqual(failure('CLOSED'))
      await expect(first.list()).rejects.toEqual(failure('CLOSED'))
    })
  })

  it('refuses bad input and still works', async () => {
    const storage = newStorage()
    await expect(storage.open({ signal: AbortSignal.abort() })).rejects.toEqual(failure('ABORTED'))
    await using(storage, async (store) => {
      await store.set('a', bytes('kept'))
      for (const name of ['', 7, undefined, '\uD800', 'x'.repeat(1025)]) {
        await expect(store.set(name, bytes('x'))).rejects.toEqual(failure('INVALID_INPUT'))
      }
      await expect(store.set('a', 'text')).rejects.toEqual(failure('INVALID_INPUT'))
    })
    expect(await contentsOf(storage)).toEqual({ a: 'kept' })
  })
})
