import { afterEach, describe, expect, it, vi } from 'vitest'

import { deviceIdFromKey } from '../ts/engine/device-id.js'
import { allOf, anyOf, forOperation, fromMember, inGroup, labelPrefix, rateLimit } from '../ts/policy/rules.js'
import { failure } from './helpers/failure.js'

const [laptop, phone] = [1, 2].map((byte) => deviceIdFromKey(new Uint8Array(32).fill(byte)))
const labelled = (...labels) => labels.map((label) => ({ label }))

function request(fields) {
  const { signal } = new AbortController()
  return { id: 'r', group: 'aa', from: laptop, operation: 'decrypt', items: labelled('notes/1'), signal, ...fields }
}

const ofSize = (count, fields) => request({ items: labelled(...Array(count).fill('x')), ...fields })

afterEach(() => vi.useRealTimers())

describe('policy rules', () => {
  it('approve only what every part of an allOf allows', async () => {
    const rule = allOf(
      inGroup({ id: 'aa' }),
      fromMember({ id: laptop }),
      forOperation('decrypt'),
      labelPrefix('notes/'),
    )
    expect(await rule(request())).toBe(true)
    for (const change of [{ group: 'bb' }, { from: phone }, { operation: 'encrypt' }, { items: labelled('notes') }]) {
      expect(await rule(request(change))).toBe(false)
    }
  })

  it('need every item to have the prefix', () => {
    const rule = labelPrefix('notes/', 'photos/')
    expect(rule(request({ items: labelled('notes/1', 'photos/2') }))).toBe(true)
    expect(rule(request({ items: labelled('notes/1', 'keys/notes/', 'notes/2') }))).toBe(false)
    expect(rule(request({ items: [] }))).toBe(false)
    expect(labelPrefix('')(request({ operation: 'sign', items: [{ message: new Uint8Array(1) }] }))).toBe(false)
  })

  it('ask the person only when no earlier rule approves, and not once the request is withdrawn', async () => {
    const ask = vi.fn(async () => true)
    const rule = anyOf(fromMember(laptop), ask)
    expect(await rule(request())).toBe(true)
    expect(await rule(request({ from: phone, signal: AbortSignal.abort() }))).toBe(false)
    expect(ask).not.toHaveBeenCalled()
    expect(await rule(request({ from: phone }))).toBe(true)
    expect(ask).toHaveBeenCalledOnce()
  })

  it('take only true for approval, as when a helper is passed without being called', async () => {
    for (const rule of [() => 'yes', async () => false, () => fromMember(laptop)]) {
      expect([await allOf(rule)(request()), await anyOf(rule)(request())]).toEqual([false, false])
    }
  })

  it.each([
    () => allOf(),
    () => anyOf(true),
    () => fromMember('laptop'),
    () => fromMember(undefined),
    () => labelPrefix(/notes/),
    () => forOperation(['sign']),
    () => rateLimit(),
    () => rateLimit({ items: NaN, windowMs: 1 }),
    () => rateLimit({ items: 1, window: 1 }),
  ])('refuse %s', (make) => expect(make).toThrow(failure('INVALID_INPUT')))
})

describe('rateLimit', () => {
  it('counts items in a sliding window, and not those that it refused', () => {
    vi.useFakeTimers()
    const rule = rateLimit({ items: 5, windowMs: 1000 })
    expect([ofSize(6), ofSize(3)].map(rule)).toEqual([false, true])
    vi.advanceTimersByTime(999)
    expect([ofSize(3), ofSize(2), ofSize(1), ofSize(0)].map(rule)).toEqual([false, true, false, false])
    vi.advanceTimersByTime(1)
    expect([ofSize(4), ofSize(3)].map(rule)).toEqual([false, true])
    vi.setSystemTime(Date.now() + 1e9)
    expect(rule(ofSize(1))).toBe(false)
  })

  it('counts each record of a range', () => {
    const rule = rateLimit({ items: 100, windowMs: 60_000 })
    const range = (start, end) => request({ items: [{ label: 'log', range: { start, end } }] })
    expect([range(0, 101), range(900, 1000), range(0, 1)].map(rule)).toEqual([false, true, false])
  })

  it('holds against requests that arrive together', async () => {
    const rule = allOf(async () => true, rateLimit({ items: 3, windowMs: 60_000 }))
    const answers = await Promise.all(Array.from({ length: 10 }, () => rule(request())))
    expect(answers.filter(Boolean)).toHaveLength(3)
  })

  it('is shared between members unless told otherwise', () => {
    const requests = [laptop, phone, laptop].map((from) => request({ from }))
    expect(requests.map(rateLimit({ items: 1, windowMs: 60_000 }))).toEqual([true, false, false])
    expect(requests.map(rateLimit({ items: 1, windowMs: 60_000, perMember: true }))).toEqual([true, true, false])
  })
})
