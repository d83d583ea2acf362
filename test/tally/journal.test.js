import { concatBytes } from '@noble/hashes/utils.js'
import { expect, it } from 'vitest'

import { deviceIdFromKey } from '../../ts/engine/device-id.js'
import { Listeners } from '../../ts/listeners.js'
import { loadCore } from '../../ts/tally/core.js'
import { Journal } from '../../ts/tally/journal.js'
import { packList } from '../../ts/tally/wire.js'

/** The most that a group can have, which makes each one's part of the budget about 4.1 MiB. */
const HOLDERS = Array.from({ length: 32 }, (_, index) => deviceIdFromKey(new Uint8Array(32).fill(index)))
const [, LIAR, HONEST] = HOLDERS
const u32 = (value) => new Uint8Array(Uint32Array.of(value).buffer)

/** A record of one query that used `count` inputs, which no other `number` shares. */
function used(number, count) {
  const inputs = new Uint32Array(4 * count).map((_, at) => (at % 4 === 0 ? at : number))
  return concatBytes(
    Uint8Array.of(1),
    u32(1),
    Uint8Array.of(0),
    new Uint8Array(32).fill(1),
    u32(count),
    new Uint8Array(inputs.buffer),
  )
}

/** A station whose peers answer each pull with `recordAt(start)`, and claim to have `total` records. */
function stationWith(recordAt, total = Number.MAX_SAFE_INTEGER) {
  const stored = new Map()
  const list = async (prefix) => [...stored.keys()].filter((name) => name.startsWith(prefix))
  const store = {
    list,
    get: async (name) => stored.get(name),
    set: async (name, bytes) => void stored.set(name, bytes),
  }
  const station = {
    groupId: 'group',
    holders: HOLDERS,
    messages: new Listeners(),
    breaks: new Listeners(),
    session: { store, group: { epoch: 0, threshold: 2 }, onClose: () => () => undefined },
    isConnected: () => true,
    send: (from, id, { start }) =>
      station.messages.emit({ from, id, head: { type: 'records', total }, body: packList([recordAt(start)]) }),
  }
  const open = async () => Journal.open(station, await loadCore())
  return { station, open, count: async () => (await list('tally/group/record/')).length }
}

it('refuses a record that is larger than any honest one', async () => {
  const { open, count } = stationWith((start) => used(start, 65_536 + start), 2)
  expect(await (await open()).pull(LIAR, 30_000)).toBe(false)
  expect(await count()).toBe(1)
})

it('stops storing the news of one holder, through a restart, until a holder is removed', async () => {
  const { station, open, count } = stationWith((start) => used(start, 65_536), 6)
  expect(await (await open()).pull(LIAR, 30_000)).toBe(false)
  expect(await count()).toBe(5)
  const restarted = await open()
  expect(await restarted.pull(LIAR, 30_000)).toBe(false)
  expect(await count()).toBe(5)

  station.holders = HOLDERS.slice(0, -1)
  expect(await restarted.pull(LIAR, 30_000)).toBe(true)
  expect(await count()).toBe(6)
})

it('charges a holder nothing for what is known already', async () => {
  const { open, count } = stationWith((start) => used(start, 65_536), 6)
  const journal = await open()
  expect(await journal.pull(LIAR, 30_000)).toBe(false)
  expect(await journal.pull(HONEST, 30_000)).toBe(true)
  expect(await journal.pull(LIAR, 30_000)).toBe(true)
  expect(await count()).toBe(6)
})

it('ends a pull that brings no news', async () => {
  const { open, count } = stationWith(() => Uint8Array.of(1, 0, 0, 0, 0))
  expect(await (await open()).pull(LIAR, 100)).toBe(false)
  expect(await count()).toBe(0)
})
