import { generateRecoveryPhrase, memoryStorage } from 'quorate'
import { createSensor, createTally, generateSigningKey } from 'quorate/tally'
import { createTestDevice } from 'quorate/testing'
import { expect, it, vi } from 'vitest'

import { closing, groupOf } from '../helpers/devices.js'
import { rejects } from '../helpers/failure.js'
import { encryptAll, interceptTally, newcomers, SCHEMES } from './support.js'

const settingsOf = (scheme) => ({ scheme, max: 9 })

/** A tally under each scheme, with an enrolled sensor and two of its inputs, which add up to 7. */
async function furnish(group) {
  const furnished = []
  for (const scheme of SCHEMES) {
    const tally = await createTally(group, settingsOf(scheme))
    const sensor = await createSensor({ publicKey: tally.publicKey, signingKey: generateSigningKey() })
    await tally.enrol(sensor)
    furnished.push({ scheme, tally, sensor, inputs: await encryptAll(sensor, [[3], [4]]) })
  }
  return furnished
}

/** The same tallies in `group`, whose holders have never heard of the sensors. */
async function expectKeysIn(group, furnished) {
  for (const { scheme, tally, sensor, inputs } of furnished) {
    const again = await createTally(group, settingsOf(scheme))
    expect(again.publicKey).toEqual(tally.publicKey)
    await rejects(again.sum(inputs), 'INVALID_CIPHERTEXT', /not enrolled/)
    await again.enrol(sensor)
    expect(await again.sum(inputs)).toEqual([7])
  }
}

it('makes one key when every member asks at once', async () => {
  const { members } = await groupOf(2, [{}, {}, {}])
  const asked = SCHEMES.flatMap((scheme) => members.map((member) => createTally(member, settingsOf(scheme))))
  const tallies = await Promise.all(asked)
  expect(new Set(tallies.map(({ id }) => id)).size).toBe(2)
  expect(members[1].keys().filter(({ scheme }) => SCHEMES.includes(scheme))).toHaveLength(2)
})

it('keeps keys, enrolments and used inputs through a restart of every device', async () => {
  const each = [0, 1, 2].map((index) => ({ storage: memoryStorage(), listen: [`/memory/tally-restart-${index}`] }))
  const first = await groupOf(2, each)
  const furnished = await furnish(first.members[0])
  const used = await encryptAll(furnished[0].sensor, [[1], [1]])
  await furnished[0].tally.sum(used)
  await first.close()

  const asker = await closing(createTestDevice(each[0]))
  const tallies = await Promise.all(SCHEMES.map((scheme) => createTally(asker.groups[0], settingsOf(scheme))))
  expect(tallies.map(({ publicKey }) => publicKey)).toEqual(furnished.map(({ tally }) => tally.publicKey))
  await Promise.all(each.slice(1).map((options) => closing(createTestDevice(options))))
  await rejects(tallies[0].sum(used), 'INVALID_CIPHERTEXT', /used already/)
  for (const [at, tally] of tallies.entries()) expect(await tally.sum(furnished[at].inputs)).toEqual([7])
})

it('hands enrolments and used inputs on, as holders are replaced one by one', async () => {
  const { members, devices } = await groupOf(2, [{}, {}, {}])
  const [{ tally, sensor, inputs }] = await furnish(members[0])
  const used = await encryptAll(sensor, [[1], [1]])
  const ofLeaver = await encryptAll(tally, [[1], [1]])
  await tally.sum(used)

  let [inviter, group] = [devices[0], members[0]]
  for (const leaver of devices.toReversed()) {
    const [newcomer] = await newcomers(inviter, 1)
    await group.reshare({ add: [newcomer.id], remove: [leaver.id] })
    ;[inviter, group] = [newcomer.device, await newcomer.group]
    // A request makes every holder catch up, which otherwise happens in the background.
    await (
      await createTally(group, settingsOf('elgamal'))
    ).revoke(await createSensor({ publicKey: tally.publicKey, signingKey: generateSigningKey() }))
  }
  const last = await createTally(group, settingsOf('elgamal'))
  await rejects(last.exceeds(used, 1), 'INVALID_CIPHERTEXT', /used already/)
  await rejects(last.sum(ofLeaver), 'INVALID_CIPHERTEXT', /revoked/)
  await rejects(tally.sum(inputs), 'DENIED')
  expect(await last.sum(inputs)).toEqual([7])
})

it('keeps its keys when every holder is replaced while no tally message moves', async () => {
  const { members, devices } = await groupOf(2, [{}, {}, {}])
  const furnished = await furnish(members[0])
  const stop = interceptTally(() => false)
  const five = await newcomers(devices[0], 5)
  await members[0].reshare({ add: five.map(({ id }) => id), remove: devices, threshold: 3 })
  await Promise.all(devices.map((device) => device.close()))
  stop()
  await expectKeysIn(five[4].device.groups[0], furnished)
})

it('restores its keys from a backup', async () => {
  const { members, close } = await groupOf(2, [{}, {}, {}])
  const [furnished, phrase] = [await furnish(members[0]), generateRecoveryPhrase()]
  await members[0].setRecovery(phrase)
  const backup = await members[0].backup()
  await close()
  const heir = await closing(createTestDevice())
  const others = (await newcomers(heir, 2)).map(({ id }) => id)
  await expectKeysIn(await heir.restoreGroup({ backup, phrase, threshold: 2, members: others }), furnished)
})

it('still adds inputs from before a rotation', async () => {
  const { members } = await groupOf(2, [{}, {}, {}])
  const before = await createTally(members[0], settingsOf('elgamal'))
  const inputs = await encryptAll(before, [[3], [4]])
  await members[0].rotateKey(
    members[0]
      .keys()
      .filter(({ id }) => id === before.id)
      .map(({ scheme, name }) => ({ scheme, name }))[0],
  )
  const after = await createTally(members[0], settingsOf('elgamal'))
  expect(after.id).not.toBe(before.id)
  await rejects(after.sum([inputs[0], await after.encrypt([1])]), 'INVALID_CIPHERTEXT', /another tally/)
  expect(await after.sum(inputs)).toEqual([7])
})

it('serves devices that were open before it was imported', async () => {
  vi.resetModules()
  const { createTestGroup } = await import('quorate/testing')
  const { members } = await closing(createTestGroup())
  const tally = await (await import('quorate/tally')).createTally(members[0], settingsOf('elgamal'))
  expect(await tally.sum(await encryptAll(tally, [[3], [4]]))).toEqual([7])
})
