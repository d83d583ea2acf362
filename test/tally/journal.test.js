import { concatBytes } from '@noble/hashes/utils.js'
import { memoryStorage } from 'quorate'
import { describe, expect, it, vi } from 'vitest'

import { deviceIdFromKey } from '../../ts/engine/device-id.js'
import { Listeners } from '../../ts/listeners.js'
import { loadCore } from '../../ts/tally/core.js'
import { Journal } from '../../ts/tally/journal.js'
import { Shelf } from '../../ts/tally/shelf.js'
import { packList, unpackList } from '../../ts/tally/wire.js'
import { checkMutants, MUTATION_TIMEOUT } from '../helpers/mutations.js'
import { usedRecord as used } from './support.js'

/** The most that a group can have, which makes each one's part of a budget about 4.1 MiB. */
const HOLDERS = Array.from({ length: 32 }, (_, index) => deviceIdFromKey(new Uint8Array(32).fill(index)))
const [FIRST, SECOND, THIRD, LIAR] = HOLDERS
const ENDLESS = Number.MAX_SAFE_INTEGER

/** Holders that have only a journal. The liar answers each pull with `lie(head)`. */
function journals(lie) {
  const [stations, roster] = [new Map(), { holders: HOLDERS }]
  async function join(self) {
    const store = await memoryStorage().open()
    const station = {
      groupId: 'group',
      get holders() {
        return roster.holders
      },
      messages: new Listeners(),
      breaks: new Listeners(),
      session: { store, timeout: 30_000, group: { epoch: 0, threshold: 2 }, onClose: () => () => undefined },
      isConnected: () => true,
      catchUp: vi.fn(),
      send: vi.fn((to, id, head, body) => {
        if (to !== LIAR) return stations.get(to)?.messages.emit({ from: self, id, head, body })
        const { records, list = packList(records), ...fields } = lie(head)
        station.messages.emit({ from: LIAR, id, head: { type: 'records', ...fields }, body: list })
      }),
    }
    stations.set(self, station)
    const holder = {
      station,
      restart: async () => (holder.journal = await Journal.open(station, await loadCore())),
      pull: (from) => holder.journal.pull(from),
      async copies() {
        const records = []
        await Shelf.open(store, 'tally/group/copied/', (record) => records.push(record))
        return records
      },
    }
    station.messages.add((message) => void (message.head.type === 'pull' && holder.journal.lend(message)))
    await holder.restart()
    return holder
  }
  return { join, roster }
}

/** Records of 1 MiB each, which differ between the two shelves. */
const flood =
  (total, copied = 0) =>
  ({ start, secondHand }) => ({
    records: start === ENDLESS ? [] : [used(2 * start + secondHand, 65_536)],
    total: secondHand ? copied : total,
    copied,
  })

describe('copying', () => {
  it('refuses a record that is larger than any honest one', async () => {
    const holder = await journals(({ start }) => ({ records: [used(start, 65_536 + start)], total: 2 })).join(FIRST)
    expect(await holder.pull(LIAR)).toBe(false)
    expect(await holder.copies()).toHaveLength(1)
  })

  it("stops at one holder's part, through a restart, until a holder is removed", async () => {
    const { join, roster } = journals(flood(6))
    const holder = await join(FIRST)
    for (const when of ['before the restart', 'after it']) {
      expect(await holder.pull(LIAR), when).toBe(true)
      expect(await holder.copies()).toHaveLength(5)
      await holder.restart()
    }
    roster.holders = HOLDERS.slice(0, -1)
    expect(await holder.pull(LIAR)).toBe(true)
    expect(await holder.copies()).toHaveLength(6)
  })

  it('passes on what a holder saw for itself, however much a cheat has made it copy', async () => {
    const { join } = journals(flood(ENDLESS, ENDLESS))
    const [flooded, other] = [await join(FIRST), await join(SECOND)]
    expect(await flooded.pull(LIAR)).toBe(true)
    expect(await flooded.copies()).toHaveLength(10)
    expect(await other.pull(FIRST)).toBe(true)
    expect(await other.copies()).toHaveLength(5)

    await flooded.journal.save(used(100, 2))
    expect(await other.pull(FIRST)).toBe(true)
    expect((await other.copies()).slice(5)).toEqual([used(100, 2)])
  })

  it('passes on what was only copied, and stores nothing twice', async () => {
    const { join } = journals()
    const [witness, heir, last] = [await join(FIRST), await join(SECOND), await join(THIRD)]
    await witness.journal.save(used(1, 2))
    expect([await heir.pull(FIRST), await last.pull(SECOND)]).toEqual([true, true])
    expect(await last.copies()).toEqual([used(1, 2)])
    expect(await last.pull(FIRST)).toBe(true)
    expect(await last.copies()).toEqual([used(1, 2)])
  })

  it('ends a pull that brings no news', async () => {
    const holder = await journals(() => ({ records: [Uint8Array.of(1, 0, 0, 0, 0)], total: ENDLESS })).join(FIRST)
    holder.station.session.timeout = 100
    expect(await holder.pull(LIAR)).toBe(false)
    expect(await holder.copies()).toEqual([])
  })

  it('serves a flood of requests with one pull, and a flood of pulls with two answers', async () => {
    const { join } = journals()
    const [lender, borrower] = [await join(FIRST), await join(SECOND)]
    expect(await Promise.all(Array.from({ length: 1000 }, () => borrower.pull(FIRST)))).not.toContain(false)
    expect(borrower.station.send).toHaveBeenCalledOnce()

    lender.station.send.mockClear()
    const pull = (_, at) => lender.journal.lend({ from: THIRD, id: `${at}`, head: { epoch: 0, start: 0 } })
    await Promise.all(Array.from({ length: 1000 }, pull))
    expect(lender.station.send.mock.calls.map(([, id]) => id)).toEqual(['0', '999'])
  })

  it('keeps a store that opens, whatever a holder answers', { timeout: MUTATION_TIMEOUT }, async () => {
    let answer
    const holder = await journals(() => answer).join(FIRST)
    holder.station.session.timeout = 20
    const enrolment = concatBytes(Uint8Array.of(1, 1, 0, 0, 0, 2), new Uint8Array(48).fill(3))
    const samples = [{ list: packList([used(1, 3), enrolment]), total: 0, copied: 0 }]
    const outcomes = new Set()
    await checkMutants({ seed: 'records', samples, count: 400 }, async (mutant) => {
      answer = { ...mutant, records: [], list: mutant?.list instanceof Uint8Array ? mutant.list : undefined }
      outcomes.add(await holder.pull(LIAR))
    })
    expect(outcomes).toEqual(new Set([true, false]))
    await holder.restart()
    expect((await holder.copies()).length).toBeGreaterThan(10)
  })
})

describe('a shelf', () => {
  const numbered = (first, count) => Array.from({ length: count }, (_, at) => used(first + at, 10))

  it('keeps many records in few values, after those that were stored singly, and reads from any of them', async () => {
    const store = await memoryStorage().open()
    const records = numbered(0, 3000)
    for (const at of [0, 1]) await store.set(`shelf/${at}`, records[at])
    const shelf = await Shelf.open(store, 'shelf/', () => undefined)
    for (const [at, record] of records.slice(2).entries()) {
      shelf.add(record)
      if (at < 200) await shelf.save()
    }
    await shelf.save()
    expect((await store.list()).length).toBeLessThan(50)

    const loaded = []
    const reopened = await Shelf.open(store, 'shelf/', (record) => loaded.push(record))
    expect(Buffer.concat(loaded).equals(Buffer.concat(records))).toBe(true)
    expect([shelf.bytes, reopened.bytes]).toEqual(Array(2).fill(Buffer.concat(records).length))
    for (const start of [0, 1, 2, 83, 84, 2999, 3000, 3001]) {
      for (const read of [await shelf.read(start), await reopened.read(start)]) {
        expect(read.length).toBeGreaterThanOrEqual(Math.min(2000, 3000 - start))
        expect(Buffer.concat(read).equals(Buffer.concat(records.slice(start, start + read.length)))).toBe(true)
      }
    }
  })

  it('loses nothing when a write fails', async () => {
    const store = await memoryStorage().open()
    const [shelf, records] = [await Shelf.open(store, 'shelf/', () => undefined), numbered(0, 3)]
    for (const [at, record] of records.entries()) {
      if (at === 1) vi.spyOn(store, 'set').mockRejectedValueOnce(new Error('The disk is full.'))
      shelf.add(record)
      await (at === 1 ? expect(shelf.save()).rejects.toThrow('full') : shelf.save())
      expect(await shelf.read(0)).toEqual(records.slice(0, at === 1 ? 1 : at + 1))
    }
  })
})

it('gives a list one encoding', { timeout: MUTATION_TIMEOUT }, async () => {
  const samples = [packList([used(1, 1), new Uint8Array(), Uint8Array.of(7)])]
  const { accepted, refused } = await checkMutants({ seed: 'lists', samples }, (list) => {
    expect(packList([...unpackList(list)])).toEqual(list)
  })
  expect(Math.min(accepted, refused)).toBeGreaterThan(0)
})
