import { createTally } from 'quorate/tally'
import { expect, it, onTestFinished, vi } from 'vitest'

import { Group } from '../../ts/device/group.js'
import { pack } from '../../ts/network/envelope.js'
import { writeJson } from '../../ts/storage/json.js'
import { Service } from '../../ts/tally/service.js'
import { Shelf } from '../../ts/tally/shelf.js'
import { reserve } from '../../ts/tally/workload.js'
import { groupOf, person } from '../helpers/devices.js'
import { failure, rejects } from '../helpers/failure.js'
import { checkMutants, MUTATION_TIMEOUT, mutateBytes, mutateValue } from '../helpers/mutations.js'
import { encryptAll, interceptTally, usedRecord } from './support.js'

const SMALL = { scheme: 'elgamal', max: 9 }
const sumOfSeven = async (tally) => tally.sum(await encryptAll(tally, [[3], [4]]))

it("goes on when a cheat's records have used up an honest holder's part at another", async () => {
  const { members, devices } = await groupOf(2, [{}, {}, {}])
  const [[relay, victim], prefix] = [members.map(Group.sessionOf), `tally/${members[0].id}/`]
  await relay.store.set(`${prefix}record/0`, usedRecord(1, 1))
  await writeJson(victim.store, `${prefix}cursors`, { version: 1, read: {}, charged: { [devices[0].id]: 2 ** 26 } })
  expect(await sumOfSeven(await createTally(members[2], SMALL))).toEqual([7])
})

it('refuses a query, and spends none of its inputs, once its own records are at their limit', async () => {
  const { members } = await groupOf(2, [{}, {}, {}])
  const tally = await createTally(members[0], SMALL)
  const inputs = await encryptAll(tally, [[3], [4]])
  const full = vi.spyOn(Shelf.prototype, 'bytes', 'get').mockReturnValue(2 ** 30)
  const refused = tally.sum(inputs).finally(() => full.mockRestore())
  await expect(refused).rejects.toThrow(/has reached 1 GiB/)
  expect(await tally.sum(inputs)).toEqual([7])
})

it('refuses what is too large, too much or of a later release, and goes on serving others', async () => {
  const { members, devices } = await groupOf(2, [{}, {}, {}])
  const tally = await createTally(members[0], SMALL)
  const [sent, codes, heard] = [[], [], []]
  interceptTally(({ to, head, body }) => {
    if (head.type === 'ask') sent.push({ head, body: body.slice() })
    if (head.type === 'failed' && to === devices[2].id) codes.push(`${head.code} ${head.reason}`)
  })
  await sumOfSeven(tally)
  Service.of(Group.sessionOf(members[1])).station.messages.add(({ id }) => heard.push(id))
  const [{ head, body }] = sent
  const send = (fields, bytes) =>
    Group.sessionOf(members[2]).link.send(devices[1].id, 'tally', pack({ ...head, ...fields }, bytes))

  const limits = { ask: 2 ** 19, inputs: 2 ** 20, start: 1024, result: 2 ** 20, records: 2 ** 21, busy: 0, other: 0 }
  for (const [type, limit] of Object.entries(limits)) send({ type, id: 'large' }, new Uint8Array(limit + 1))
  send({ version: 2, id: 'later' }, body)
  for (let at = 0; at <= 32; at++) send({ id: `${at}` }, body)
  await vi.waitUntil(() => codes.length === 3, { timeout: 10_000 })
  expect(codes).toEqual([
    expect.stringMatching(/^LIMIT_EXCEEDED .*too large/),
    expect.stringMatching(/^UNSUPPORTED_VERSION .*Upgrade/),
    expect.stringMatching(/^LIMIT_EXCEEDED .*too many open/),
  ])
  expect(heard).not.toContain('large')
  expect(await sumOfSeven(tally)).toEqual([7])
})

it('drops a large round that comes before the committee has started', async () => {
  const owner = person()
  const { members, devices } = await groupOf(2, [
    {},
    { approve: (r) => r.operation !== 'tally' || owner.approve(r) },
    {},
  ])
  const sum = sumOfSeven(await createTally(members[0], SMALL))
  const { request, decide } = await owner.prompted()
  const { station } = Service.of(Group.sessionOf(members[1]))
  const head = { type: 'round', requester: devices[0].id }
  // Had it been kept, it would stand in for that holder's greeting.
  station.receive({ from: devices[2].id, id: request.id, head, body: new Uint8Array(69) })
  decide(true)
  expect(await sum).toEqual([7])
})

it('refuses a computation that there is no room for, and takes it once there is', async () => {
  const { members, devices } = await groupOf(2, [{}, {}, {}])
  const [tally, other] = [await createTally(members[0], SMALL), await createTally(members[2], SMALL)]
  const inputs = await encryptAll(tally, [[3], [4]])
  const release = reserve(devices[1].id, devices[0].id, 32_768)
  await rejects(tally.sum(inputs), 'LIMIT_EXCEEDED', /busy/)
  expect(await sumOfSeven(other)).toEqual([7])
  release()
  expect(await tally.sum(inputs)).toEqual([7])

  for (const requester of ['a', 'b', 'c']) onTestFinished(reserve('holder', requester, 32_768))
  expect(() => reserve('holder', 'd', 1)).toThrow(failure('LIMIT_EXCEEDED'))
})

it('answers rightly after any damaged message', { timeout: MUTATION_TIMEOUT }, async () => {
  const { members, devices } = await groupOf(2, [{}, {}, {}])
  const tally = await createTally(members[0], SMALL)
  const samples = []
  const stop = interceptTally(({ head, body }) => void samples.push({ head, body: body.slice() }))
  await sumOfSeven(await createTally(members[2], SMALL))
  stop()
  const { station } = Service.of(Group.sessionOf(members[1]))
  const mutate = ({ head, body }, below) =>
    below(2) === 0 ? { head, body: mutateBytes(body, below) } : { head: { ...mutateValue(head, below) }, body }
  await checkMutants({ seed: 'tally messages', samples, mutate }, ({ head, body }) =>
    station.receive({ from: devices[2].id, id: samples[0].head.id, head, body }),
  )
  expect(await sumOfSeven(tally)).toEqual([7])
})
