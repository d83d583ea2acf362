import { memoryStorage, policy, verifyAuditLog } from 'quorate'
import { createTestDevice } from 'quorate/testing'
import { describe, expect, it, vi } from 'vitest'

import { Group } from '../../ts/device/group.js'
import { pack } from '../../ts/network/envelope.js'
import { closing, groupOf, intercept, person, sleep, text } from '../helpers/devices.js'

const refuse = { approve: () => false }
const errorOf = (promise) =>
  promise.then(
    () => expect.unreachable('It succeeded.'),
    (error) => error,
  )

async function doEverything(group) {
  expect(text(await group.decrypt(await group.encrypt('message')))).toBe('message')
  expect((await group.decryptBatch(await group.encryptBatch(['a', 'b', 'c']), { start: 1 })).map(text)).toEqual([
    'b',
    'c',
  ])
  expect(await group.sign('message')).toHaveLength(96)
}

describe('faulty holders', () => {
  it('goes round one that is dead and one that is silent', async () => {
    const { members, devices } = await groupOf(3, [{}, {}, {}, {}, {}])
    await devices[1].close()
    intercept(({ from }) => from !== devices[2].id)
    await doEverything(members[0])
  })

  it('goes round a liar, and names it', async () => {
    const { members, devices } = await groupOf(2, [{}, {}, {}])
    const named = []
    members[0].addEventListener('fault', ({ detail }) => named.push(detail.device))
    intercept(({ from, head, body, deliver }) => {
      if (head.type !== 'part') return
      if (from === devices[1].id) return void (body[7] ^= 1)
      setTimeout(deliver, 100)
      return false
    })
    await doEverything(members[0])
    expect(named).toEqual(new Array(5).fill(devices[1].id))
  })

  it('names the liar and the absent when too few are left, and recovers', async () => {
    const { members, devices } = await groupOf(2, [{ timeout: 500 }, { name: 'liar' }, { name: 'absent' }])
    await devices[2].close()
    const stop = intercept(({ head, body }) => void (head.type === 'part' && (body[7] ^= 1)))
    const error = await errorOf(members[0].encrypt('x'))
    expect(error).toMatchObject({ code: 'NO_QUORUM', devices: [devices[1].id, devices[2].id] })
    expect(error.message).toMatch(/"liar" sent a false answer.*"absent" could not be reached/)
    stop()
    await doEverything(members[0])
  })

  it('finishes when a holder comes back during the call', async () => {
    const second = { storage: memoryStorage(), listen: ['/memory/comes-back'] }
    const { members, devices } = await groupOf(2, [{}, second])
    await devices[1].close()
    const [encrypting, signing] = [members[0].encrypt('late'), members[0].sign('late')]
    await sleep(100)
    const [group] = (await closing(createTestDevice(second))).groups
    expect(text(await group.decrypt(await encrypting))).toBe('late')
    expect(await signing).toHaveLength(96)
  })

  it('gets a new ticket when the clock has jumped', async () => {
    const { members } = await groupOf(2, [{}, {}])
    await members[0].encrypt('before')
    const jump = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 3600_000)
    const sealed = await members[0].encrypt('after').finally(() => jump.mockRestore())
    expect(text(await members[1].decrypt(sealed))).toBe('after')
  })
})

describe('replays', () => {
  /** Sends a request that was seen before from `network`, and returns the replies. */
  async function replay(network, { to, head, body }) {
    const replies = []
    const stop = intercept(
      (message) => void (message.head.attempt === 1e9 && message.from === to && replies.push(message.head)),
    )
    network.send(to, 'request', pack({ ...head, id: 'replay', attempt: 1e9 }, body))
    await vi.waitUntil(() => replies.length > 0)
    stop()
    return replies
  }

  it('refuses an encrypt request the second time', async () => {
    const { members } = await groupOf(2, [{}, { approve: undefined }])
    const asks = []
    const stop = intercept((message) => void (message.head.type === 'ask' && asks.push(message)))
    await members[0].encrypt('mine')
    stop()
    expect(await replay(asks[0].network, asks.at(-1))).toMatchObject([{ type: 'refused', code: 'STALE' }])
  })

  it('holds one copy of a request that is sent again while a person decides', async () => {
    const phone = person()
    const { members } = await groupOf(2, [{}, { approve: phone.approve }])
    const { memory } = Group.sessionOf(members[0]).core
    const asks = []
    const stop = intercept((message) => void (message.head.type === 'ask' && asks.push(message)))
    const signing = members[0].sign(new Uint8Array(2 ** 21))
    const { decide } = await phone.prompted()
    stop()
    const before = memory.buffer.byteLength
    const [{ network, to, head, body }] = asks
    for (let repeat = 0; repeat < 40; repeat++) network.send(to, 'request', pack(head, body))
    await members[0].encrypt('behind them on the stream')
    expect(memory.buffer.byteLength - before).toBeLessThan(2 ** 25)
    decide(true)
    expect(await signing).toHaveLength(96)
  })

  it('refuses a paired device that is not a member, without asking the policy', async () => {
    const approve = vi.fn(() => true)
    const { members, devices } = await groupOf(2, [{}, { approve }])
    const stranger = await closing(createTestDevice())
    const seen = []
    const stop = intercept((message) => void seen.push(message))
    await stranger.join((await devices[1].invite()).code)
    await members[0].sign('x')
    stop()
    approve.mockClear()
    const { network } = seen.find(({ from }) => from === stranger.id)
    expect(
      await replay(
        network,
        seen.findLast(({ head }) => head.type === 'ask'),
      ),
    ).toMatchObject([{ type: 'refused', code: 'DENIED' }])
    expect(approve).not.toHaveBeenCalled()
  })
})

describe('approval', () => {
  it('refuses by default, and names the option', async () => {
    const { members, devices } = await groupOf(2, new Array(3).fill({ approve: undefined }))
    const [sealed, batch] = [await members[0].encrypt('x'), await members[0].encryptBatch(['x'])]
    for (const call of [members[0].decrypt(sealed), members[0].decryptBatch(batch), members[0].sign('x')].map(
      errorOf,
    )) {
      expect(await call).toMatchObject({
        code: 'DENIED',
        devices: [devices[1].id, devices[2].id],
        message: expect.stringContaining('`approve`'),
      })
    }
  })

  it.each([[() => 'yes'], [() => 1], [() => Promise.reject(new Error('private'))]])(
    'takes only true for a yes',
    async (approve) => {
      const { members } = await groupOf(2, [{}, { approve }])
      const error = await errorOf(members[0].sign('x'))
      expect(error.code).toBe('DENIED')
      expect(error.message).not.toContain('private')
    },
  )

  it('goes on past one refusal, and shows the verified request', async () => {
    const phone = person()
    const { members, devices } = await groupOf(2, [{ name: 'laptop' }, refuse, { approve: phone.approve }])
    const signing = members[0].sign('pay 5', { context: { origin: 'https://shop.example' } })
    const { request, decide } = await phone.prompted()
    expect(request).toMatchObject({
      operation: 'sign',
      group: members[0].id,
      from: devices[0].id,
      fromName: 'laptop',
      context: { origin: 'https://shop.example' },
    })
    expect(request.items.map(({ message }) => text(message))).toEqual(['pay 5'])
    decide(true)
    expect(await signing).toHaveLength(96)
  })

  it('waits past the timeout for a person, with one prompt for a list', async () => {
    const phone = person()
    const { members } = await groupOf(2, [{}, { approve: phone.approve }])
    const sealed = await members[0].encryptMany(Array.from({ length: 200 }, (_, at) => ({ data: 'x', label: `${at}` })))
    const decrypting = members[0].decryptMany(sealed, { timeout: 1500 })
    const { request, decide } = await phone.prompted()
    await sleep(2500)
    decide(true)
    expect(await decrypting).toHaveLength(200)
    expect([phone.prompts.length, request.items.length, request.items[199].label]).toEqual([1, 200, '199'])
  })

  it('withdraws a prompt when another holder answers, or the caller gives up', async () => {
    const [phone, tablet] = [person(), person()]
    const { members } = await groupOf(2, [{}, { approve: phone.approve }, { approve: tablet.approve }])
    const signing = members[0].sign('first')
    const [{ request }, { decide }] = [await phone.prompted(), await tablet.prompted()]
    decide(true)
    await signing
    await vi.waitUntil(() => request.signal.aborted)

    const controller = new AbortController()
    const abandoned = errorOf(members[0].sign('second', { signal: controller.signal }))
    const second = await phone.prompted(2)
    controller.abort()
    expect((await abandoned).code).toBe('ABORTED')
    await vi.waitUntil(() => second.request.signal.aborted)
  })

  it('resumes after a restart with no second prompt, but only for the same message', async () => {
    const [phone, laptop] = [person(), { storage: memoryStorage() }]
    const { members, devices } = await groupOf(2, [laptop, { approve: phone.approve }])
    const interrupted = ['a', 'b'].map((requestId) => errorOf(members[0].sign('pay 5', { requestId })))
    await phone.prompted(2)
    await devices[0].close()
    expect((await Promise.all(interrupted)).map(({ code }) => code)).toEqual(['CLOSED', 'CLOSED'])
    for (const { decide } of phone.prompts) decide(true)

    const [group] = (await closing(createTestDevice(laptop))).groups
    expect(await group.sign('pay 5', { requestId: 'a' })).toHaveLength(96)
    expect(phone.prompts).toHaveLength(2)
    const other = errorOf(group.sign('pay 500', { requestId: 'b' }))
    ;(await phone.prompted(3)).decide(false)
    expect((await other).code).toBe('DENIED')
  })

  it("does not fail a call for its neighbour's label", async () => {
    const { members } = await groupOf(2, [{}, { approve: policy.labelPrefix('public/') }])
    const sealed = await members[0].encryptMany(['public/a', 'private/b'].map((label) => ({ data: label, label })))
    const outcomes = await Promise.allSettled(sealed.map((one) => members[0].decrypt(one)))
    expect(outcomes.map(({ value, reason }) => reason?.code ?? text(value))).toEqual(['public/a', 'DENIED'])
  })

  it('puts encryption to the policy only when told to', async () => {
    const { members } = await groupOf(2, [{ ...refuse, approveEncrypt: true }, refuse])
    await members[0].encrypt('x')
    expect((await errorOf(members[1].encrypt('x'))).code).toBe('DENIED')
  })

  it('logs what it answered and refused, with no plaintext', async () => {
    const { members, devices } = await groupOf(2, [{}, { approve: policy.forOperation('decrypt') }])
    await members[0].decrypt(await members[0].encrypt('the secret', { label: 'notes/1' }))
    await errorOf(members[0].sign('the secret'))
    const exported = await devices[1].exportAuditLog()
    const { entries } = verifyAuditLog(exported, { device: devices[1].id })
    expect(entries.map(({ operation, outcome }) => `${operation} ${outcome}`)).toEqual([
      'encrypt answered',
      'decrypt answered',
      'sign refused',
    ])
    expect(exported).toContain('notes/1')
    expect(exported).not.toContain('secret')
  })
})
