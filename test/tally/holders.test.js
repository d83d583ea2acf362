import { policy } from 'quorate'
import { createTally } from 'quorate/tally'
import { describe, expect, it, vi } from 'vitest'

import { groupOf, person } from '../helpers/devices.js'
import { rejects } from '../helpers/failure.js'
import { encryptAll, interceptTally, newcomers, SCHEMES } from './support.js'

const SMALL = { scheme: 'elgamal', max: 9 }

/** A tally on the first device, and two inputs that add up to 7. */
async function tallyOf(threshold, each, options = SMALL) {
  const group = await groupOf(threshold, each)
  const tally = await createTally(group.members[0], options)
  return { ...group, tally, inputs: await encryptAll(tally, [[3], [4]]) }
}

const onTally = (approve) => ({ approve: (request) => !request.operation.startsWith('tally') || approve(request) })

describe('policy', () => {
  it('is shown what the requester would learn, and from whom', async () => {
    const seen = []
    const own = vi.fn(() => true)
    const { tally, inputs, devices } = await tallyOf(2, [
      onTally(own),
      onTally((request) => seen.push(request) > 0),
      {},
    ])
    await tally.exceeds(inputs, 6, { context: { reason: 'alarm' } })
    await tally.compute(await encryptAll(tally, [[3], [4]]), ([sum]) => sum.greaterThan(2))
    const item = { tally: 'default', keyId: tally.id, scheme: 'elgamal', count: 2, slots: 1 }
    const authors = [{ id: devices[0].id, count: 2 }]
    const steps = [
      { step: 'constant', value: 2 },
      { step: 'subtract', a: 0, b: 1 },
      { step: 'is-positive', a: 2 },
    ]
    expect(seen).toMatchObject([
      { operation: 'tally', from: devices[0].id, fromName: 'device 0', context: { reason: 'alarm' } },
      { operation: 'tally' },
    ])
    expect(seen.flatMap(({ items }) => items)).toEqual([
      { ...item, authors, reveals: 'exceeds', limits: [6] },
      { ...item, authors, reveals: 'custom', steps, outputs: [3] },
    ])
    expect(own).not.toHaveBeenCalled()
    expect(await devices[1].exportAuditLog()).toContain('"reveals":"exceeds"')
  })

  it('can allow the bit and refuse the sum, which spends no input', async () => {
    const onlyBits = onTally(({ items }) => items[0].reveals === 'exceeds')
    const { tally, inputs, devices } = await tallyOf(2, [{}, {}, onlyBits])
    await expect(tally.sum(inputs)).rejects.toMatchObject({ code: 'DENIED', devices: [devices[2].id] })
    expect(await tally.exceeds(inputs, 6)).toEqual([true])
  })

  it('refuses by default, and names the option', async () => {
    const { tally, inputs } = await tallyOf(2, [{}, {}, { approve: undefined }])
    await rejects(tally.sum(inputs), 'DENIED', /no `approve` option/)
  })

  it('must enrol even a member before it adds Ring-LWE inputs', async () => {
    const queriesOnly = onTally(policy.forOperation('tally'))
    const { tally, inputs } = await tallyOf(2, [{}, queriesOnly, {}], { scheme: 'ring-lwe', max: 9 })
    await rejects(tally.sum(inputs), 'DENIED', /tally-enrol/)
  })

  it('may wait on a person, and is told when the request is withdrawn', async () => {
    const owner = person()
    const { tally, inputs } = await tallyOf(2, [{}, {}, onTally(owner.approve)])
    const giveUp = new AbortController()
    const abandoned = rejects(tally.sum(inputs, { signal: giveUp.signal }), 'ABORTED')
    const { request } = await owner.prompted()
    giveUp.abort()
    await abandoned
    await vi.waitUntil(() => request.signal.aborted, { timeout: 10_000 })

    const sum = tally.sum(inputs, { timeout: 2000 })
    const { decide } = await owner.prompted(2)
    setTimeout(() => decide(true), 2200)
    expect(await sum).toEqual([7])
  })

  it('goes on without one holder that refuses, where the group has one to spare', async () => {
    const { tally, inputs } = await tallyOf(2, [{}, onTally(() => false), {}, {}])
    expect(await tally.sum(inputs)).toEqual([7])
  })
})

describe('faults', () => {
  it.each(SCHEMES)('%s: an altered message aborts, and the same query then succeeds', async (scheme) => {
    const { tally, inputs, devices } = await tallyOf(2, [{}, {}, {}], { scheme, max: 9 })
    for (const [type, skipped] of [
      ['round', 0],
      ['round', 9],
      ['result', 0],
    ]) {
      let seen = 0
      const stop = interceptTally(({ from, head, body }) => {
        if (from === devices[1].id && head.type === type && body.length > 4 && seen++ === skipped) body[4] ^= 1
      })
      await rejects(tally.exceeds(inputs, 6), 'INVALID_MESSAGE', /departed from the protocol/)
      stop()
    }
    await rejects(tally.sum(inputs), 'INVALID_CIPHERTEXT', /used already/)
    expect(await tally.exceeds(inputs, 6)).toEqual([true])
  })

  it('names a holder that falls silent, or is gone', async () => {
    const { tally, inputs, devices } = await tallyOf(2, [{}, {}, {}])
    const stop = interceptTally(({ from, head }) => from !== devices[2].id || head.type !== 'round')
    await rejects(tally.exceeds(inputs, 6, { timeout: 1500 }), 'NO_QUORUM', /device 2" did not answer/)
    stop()
    await devices[2].close()
    await rejects(tally.exceeds(inputs, 6, { timeout: 500 }), 'NO_QUORUM', /device 2" could not be reached/)
  })

  it('ends a call when its device closes', async () => {
    const owner = person()
    const { tally, inputs, devices } = await tallyOf(2, [{}, {}, onTally(owner.approve)])
    const ended = rejects(tally.sum(inputs), 'CLOSED')
    await owner.prompted()
    await devices[0].close()
    await ended
    await rejects(tally.encrypt([1]), 'CLOSED')
  })
})

it('lets a writer encrypt and a reader ask, and neither do the other', async () => {
  const options = { scheme: 'ring-lwe', max: 9 }
  const { members, devices, inputs } = await tallyOf(2, [{}, {}, {}], options)
  const pair = await newcomers(devices[0], 2)
  await members[0].reshare({
    add: [
      { id: pair[0].id, role: 'writer' },
      { id: pair[1].id, role: 'reader' },
    ],
  })
  const [writer, reader] = await Promise.all(pair.map(async ({ group }) => createTally(await group, options)))
  await rejects(writer.sum(inputs), 'DENIED', /holders and readers/)
  await rejects(reader.sum([inputs[0], await reader.encrypt([1])]), 'INVALID_CIPHERTEXT', /not enrolled/)
  expect(await reader.sum([...inputs, await writer.encrypt([2])])).toEqual([9])
})
