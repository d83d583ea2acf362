import { getEventListeners } from 'node:events'
import { runInNewContext } from 'node:vm'

import { generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { describe, expect, it } from 'vitest'

import { deviceIdFromKey, deviceIdsFromKeys, keyFromDeviceId } from '../ts/engine/device-id.js'
import { abortable, asData, asInteger, asOptions, copyOfData } from '../ts/input.js'
import { failure } from './helpers/failure.js'

const invalid = failure('INVALID_INPUT')

describe('argument checks', () => {
  it('take text, a Buffer and an array from another realm as data', () => {
    for (const data of ['é🔑', Buffer.from('é🔑'), runInNewContext('Uint8Array').from(Buffer.from('é🔑'))]) {
      expect([...asData(data, 'data')]).toEqual([0xc3, 0xa9, 0xf0, 0x9f, 0x94, 0x91])
    }
    expect(asData(new Uint8Array(), 'data')).toHaveLength(0)
  })

  it('refuse what would silently become other bytes', () => {
    const transferred = new Uint8Array(8)
    structuredClone(transferred, { transfer: [transferred.buffer] })
    const fake = { [Symbol.toStringTag]: 'Uint8Array', length: 0 }
    for (const data of [
      '🔑'.slice(1),
      'a\uD83D',
      transferred,
      new Uint16Array(1),
      new ArrayBuffer(1),
      [1],
      1,
      null,
      fake,
    ]) {
      expect(() => asData(data, 'data')).toThrow(invalid)
    }
  })

  it('really copy a Buffer', () => {
    const original = Buffer.from([1])
    const copy = copyOfData(original, 'data')
    original[0] = 2
    expect([...copy]).toEqual([1])
  })

  it('refuse integers out of range, and options that are misspelt or no object', () => {
    expect([1, 9].map((value) => asInteger(value, 'size', 1, 9))).toEqual([1, 9])
    for (const value of [0, 10, 1.5, NaN, '1', 1n]) expect(() => asInteger(value, 'size', 1, 9)).toThrow(invalid)
    for (const value of [null, 'a', [], { lable: 'a' }])
      expect(() => asOptions(value, 'options', ['label'])).toThrow(invalid)
  })

  it('turn an abort into ABORTED, and leave no listener behind', async () => {
    const controller = new AbortController()
    expect(await abortable(Promise.resolve(1), controller.signal)).toBe(1)
    await expect.poll(() => getEventListeners(controller.signal, 'abort')).toEqual([])
    const waiting = abortable(new Promise(() => {}), controller.signal)
    controller.abort('why')
    await expect(waiting).rejects.toMatchObject({ code: 'ABORTED', cause: 'why' })
    await expect(abortable(Promise.reject(new Error('late')), controller.signal)).rejects.toEqual(failure('ABORTED'))
    for (const signal of [null, controller]) await expect(abortable(Promise.resolve(), signal)).rejects.toEqual(invalid)
  })
})

describe('device ids', () => {
  it("are libp2p's peer ids", async () => {
    for (let seed = 0; seed < 20; seed++) {
      const key = await generateKeyPairFromSeed('Ed25519', new Uint8Array(32).fill(seed))
      const id = peerIdFromPrivateKey(key).toString()
      expect([deviceIdFromKey(key.publicKey.raw), [...keyFromDeviceId(id)]]).toEqual([id, [...key.publicKey.raw]])
    }
  })

  it('cover the lowest and highest keys, and nothing else', () => {
    const keys = [new Uint8Array(32), new Uint8Array(32).fill(255)]
    const ids = deviceIdsFromKeys(Buffer.concat(keys))
    expect(ids.map((id) => keyFromDeviceId(id))).toEqual(keys)
    for (const id of [
      '',
      'laptop',
      ids[0] + '\n',
      ids[0].slice(0, -1),
      '12D3KooW' + 'z'.repeat(44),
      keys[0],
      undefined,
    ]) {
      expect(() => keyFromDeviceId(id)).toThrow(invalid)
    }
  })
})
