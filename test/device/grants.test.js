import { generateRecoveryPhrase, memoryStorage } from 'quorate'
import { createTestDevice } from 'quorate/testing'
import { expect, it, vi } from 'vitest'

import { closing, enrol, groupOf, text } from '../helpers/devices.js'
import { rejects } from '../helpers/failure.js'

const inAnHour = () => new Date(Date.now() + 3600_000)
const records = Array.from({ length: 40 }, (_, at) => `record ${at}`)

it.each(['key-tree', 'atse', 'hise'])(
  'lets a reader open its range of a %s batch, and nothing else',
  async (scheme) => {
    const approve = vi.fn(() => true)
    const test = await groupOf(2, [{}, { approve }])
    const [owner] = test.members
    const reader = await enrol(test, 'reader')
    const [batch, twin] = await Promise.all(
      [0, 1].map(() => owner.encryptBatch(records, { scheme, granularity: 4, label: 'boiler' })),
    )
    await rejects(reader.group.decryptBatch(batch, { start: 8, end: 16 }), 'DENIED', /No grant/)

    const terms = { member: reader.device, batch, expires: inAnHour() }
    await rejects(owner.grant({ ...terms, start: 9, end: 16 }), 'INVALID_INPUT', /split a leaf.*8 to 16/)
    approve.mockClear()
    const grant = await owner.grant({ ...terms, start: 8, end: 16 })
    expect(grant).toMatchObject({
      member: reader.device.id,
      scope: 'batch',
      label: 'boiler',
      range: { start: 8, end: 16 },
    })
    expect([reader.group.grants(), test.members[1].grants()]).toEqual([[grant], [grant]])

    expect((await reader.group.decryptBatch(batch, { start: 9, end: 16 })).map(text)).toEqual(records.slice(9, 16))
    for (const [bytes, start, end] of [
      [batch, 7, 16],
      [batch, 8, 17],
      [twin, 8, 16],
    ]) {
      await rejects(reader.group.decryptBatch(bytes, { start, end }), 'DENIED')
    }
    expect(approve.mock.calls.map(([{ operation, items }]) => [operation, items])).toEqual([['grant', [grant]]])
  },
)

it('grants by label, to that reader, until the expiry', async () => {
  const test = await groupOf(2, [{}, {}])
  const [owner] = test.members
  const [reader, other] = [await enrol(test, 'reader'), await enrol(test, 'reader')]
  const [shared, secret] = await owner.encryptMany(['shared/a', 'secret/b'].map((label) => ({ data: label, label })))
  const expires = inAnHour()
  await owner.grant({ member: reader.device.id, labelPrefix: 'shared/', expires })

  expect(text(await reader.group.decrypt(shared))).toBe('shared/a')
  await rejects(reader.group.decryptMany([shared, secret]), 'DENIED')
  await rejects(other.group.decrypt(shared), 'DENIED')
  await rejects(reader.group.grant({ member: reader.device, labelPrefix: '', expires }), 'DENIED')
  expect(other.group.grants()).toEqual([])

  const later = vi.spyOn(Date, 'now').mockReturnValue(expires.getTime())
  await rejects(reader.group.decrypt(shared), 'DENIED').finally(() => later.mockRestore())
})

it('needs a quorum to grant, and reaches a holder that was away, across restarts', async () => {
  const [second, third] = ['second', 'third'].map((name) => ({
    storage: memoryStorage(),
    listen: [`/memory/grants-${name}`],
  }))
  const test = await groupOf(2, [{}, second, third])
  const [owner] = test.members
  const reader = await enrol(test, 'reader')
  const [sealed, terms] = [await owner.encrypt('x'), { member: reader.device, labelPrefix: '', expires: inAnHour() }]
  await test.devices[2].close()
  await owner.grant(terms)
  await Promise.all(test.devices.map((device) => device.close()))

  const [, { groups }] = await Promise.all(
    [second, third].map((options) => closing(createTestDevice({ ...options, approve: undefined }))),
  )
  await vi.waitUntil(() => groups[0].grants().length === 1, { timeout: 10_000 })
  expect(text(await reader.group.decrypt(sealed))).toBe('x')
  await rejects(groups[0].grant({ ...terms, labelPrefix: 'more', timeout: 500 }), 'DENIED')
})

it('ends the grants that a removed holder signed', async () => {
  const test = await groupOf(2, [{}, {}, { approve: ({ operation }) => operation !== 'grant' }])
  const reader = await enrol(test, 'reader')
  const sealed = await test.members[0].encrypt('x')
  await test.members[1].grant({ member: reader.device, labelPrefix: '', expires: inAnHour() })
  expect(text(await reader.group.decrypt(sealed))).toBe('x')
  await test.members[0].reshare({ remove: [test.devices[1]] })
  await rejects(reader.group.decrypt(sealed), 'DENIED')
})

it('still asks the policy about an author that a restored group does not know', async () => {
  const [old, phrase] = [await groupOf(2, [{}, {}]), generateRecoveryPhrase()]
  await old.members[0].setRecovery(phrase)
  const backup = await old.members[0].backup()
  const [known, unknown] = [
    await old.members[0].encrypt('known'),
    await (await enrol(old, 'writer')).group.encrypt('?'),
  ]

  const approve = ({ operation }) => operation !== 'decrypt'
  const devices = await Promise.all([0, 1].map(() => closing(createTestDevice({ approve }))))
  await devices[1].join((await devices[0].invite()).code)
  const restored = await devices[0].restoreGroup({ backup, phrase, threshold: 2, members: [devices[1]] })
  const reader = await enrol({ members: [restored], devices }, 'reader')
  await restored.grant({ member: reader.device, labelPrefix: '', expires: inAnHour() })
  expect(text(await reader.group.decrypt(known))).toBe('known')
  await rejects(reader.group.decrypt(unknown), 'DENIED', /policy/)
})

it('names what is wrong with a grant', async () => {
  const { members, devices } = await groupOf(2, [{}, {}])
  const terms = { member: devices[1], labelPrefix: '', expires: inAnHour() }
  await rejects(members[0].grant(terms), 'INVALID_INPUT', /'reader'/)
  await rejects(members[0].grant({ ...terms, expires: new Date(0) }), 'INVALID_INPUT', /future/)
  await rejects(members[0].grant({ ...terms, expires: 5 }), 'INVALID_INPUT', /Date/)
  await rejects(members[0].grant({ ...terms, labelPrefix: undefined }), 'INVALID_INPUT', /either/)
  await rejects(members[0].grant({ ...terms, end: 3 }), 'INVALID_INPUT', /either/)
})
