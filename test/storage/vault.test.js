import { describe, expect, it } from 'vitest'

import { importSecret } from '../../ts/storage/cipher.js'
import { openVaultStore } from '../../ts/storage/vault-store.js'
import { ROOT, Vault } from '../../ts/storage/vault.js'
import { failure } from '../helpers/failure.js'
import { bytes, textsIn } from './helpers.js'

const secret = await importSecret(new Uint8Array(32))

/** Blobs in a map. `around` wraps each change, to watch it or make it fail. */
function blobsOn(map, around = (change) => change()) {
  return {
    read: async (name) => map.get(name),
    list: async () => [...map.keys()],
    write: async (name, value) => around(() => map.set(name, value)),
    remove: async (names) => around(() => names.forEach((name) => map.delete(name))),
  }
}

const open = (blobs) => openVaultStore(blobs, secret, async () => {})
const read = async (map) => textsIn(await open(blobsOn(map)))

async function newMap() {
  const map = new Map()
  await Vault.create(blobsOn(map), secret)
  return map
}

/** Adds, overwrites and deletes, with enough names to write the index twice. */
const steps = Array.from({ length: 150 }, (_, step) => {
  if (step % 25 === 24) return { name: `name/${step - 2}` }
  return { name: step % 20 === 0 ? 'share' : `name/${step}`, text: `value ${step}` }
})

const run = (store, { name, text }) => (text ? store.set(name, bytes(text)) : store.delete(name))

function after(texts, { name, text }) {
  const entries = Object.entries({ ...texts, [name]: text })
  return Object.fromEntries(entries.filter(([, text]) => text))
}

describe('the encrypted layer', () => {
  it('holds the old value or the new one after a crash at any point, and no leftovers', async () => {
    const map = await newMap()
    let crashes = []
    const store = await open(blobsOn(map, (change) => (change(), crashes.push(new Map(map)))))
    let texts = {}
    let indexesWritten = 0
    for (const step of steps) {
      crashes = []
      await run(store, step)
      const allowed = [texts, (texts = after(texts, step))]
      const wroteIndex = crashes.length > 3
      indexesWritten += wroteIndex
      if (step.text && step.name !== 'share' && !wroteIndex && step !== steps[1]) continue
      for (const crashed of crashes) {
        const found = await read(crashed)
        expect(allowed).toContainEqual(found)
        expect(crashed.size - Object.keys(found).length).toBeLessThanOrEqual(indexesWritten > 0 ? 2 : 1)
      }
    }
    expect(indexesWritten).toBe(2)
    expect(await read(map)).toEqual(texts)
  })

  it.each([0, 1, 2, 3, 4, 5])('carries on after a write fails at its point %i', async (point) => {
    const map = await newMap()
    let countdown = Infinity
    const failOnce = () => {
      if (countdown-- === 0) throw new Error('no space left')
    }
    const store = await open(blobsOn(map, (change) => (failOnce(), change(), failOnce())))
    await store.set('share', bytes('old'))
    countdown = point
    await expect(store.set('share', bytes('new'))).rejects.toEqual(failure('STORAGE', /no space left/))
    await store.set('peers', bytes('later'))
    const texts = await textsIn(store)
    expect(texts).toEqual({ share: point === 0 ? 'old' : 'new', peers: 'later' })
    expect(await read(map)).toEqual(texts)
    expect(map.size).toBe(3)
  })

  it('never shows an older state when only the root, or all but the root, is put back', async () => {
    const map = await newMap()
    const store = await open(blobsOn(map))
    const history = [new Map(map)]
    const short = [['identity', 'i'], ['group/1', 'a'], ['group/1', 'b'], ['group/2', 'c'], ['group/1'], ['peers', 'p']]
    for (const [name, text] of short) {
      await run(store, { name, text })
      const latest = await textsIn(store)
      for (const past of history) {
        for (const mixed of [new Map(map).set(ROOT, past.get(ROOT)), new Map(past).set(ROOT, map.get(ROOT))]) {
          const outcome = await read(mixed).catch((error) => error.code)
          expect([latest, 'STORAGE']).toContainEqual(outcome)
        }
      }
      history.push(new Map(map))
    }
  })

  it('binds each value to its name, and damage to one leaves the others', async () => {
    const map = await newMap()
    const store = await open(blobsOn(map))
    await store.set('a', bytes('1'))
    await store.set('b', bytes('2'))
    const [a, b] = [...map.keys()].filter((name) => name !== ROOT)
    map.set(a, map.get(b))
    await expect(store.get('a')).rejects.toEqual(failure('STORAGE', /"a"/))
    expect(await store.get('b')).toEqual(bytes('2'))
    await store.delete('a')
    expect(await read(map)).toEqual({ b: '2' })
  })
})
