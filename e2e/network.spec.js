/* global device, group, prompts, text */
import { expect, formGroup, freeze, pair, test } from './support/fixtures.js'
import { isIsolated } from './support/namespace.js'

const roundTrip = (page) => page.evaluate(async () => text(await group.decrypt(await group.encrypt('milk'))))
const paths = (page) => page.evaluate(() => device.connections.map(({ path }) => path))

test('heals after a relay restart, a start with the relay down, and going offline', async ({ openPage, relay }) => {
  const [laptop, phone] = [await openPage('laptop'), await openPage('phone')]
  const sockets = []
  phone.on('websocket', (socket) => sockets.push(socket.url()))
  phone.on('request', (request) => sockets.push(request.url()))
  await formGroup(2, [laptop, phone])
  expect(await paths(laptop)).toEqual(['relay'])

  await relay.stop()
  await expect.poll(() => paths(laptop)).toEqual([])
  await phone.reopen()
  const waiting = roundTrip(phone)
  await relay.start()
  expect(await waiting).toBe('milk')

  await phone.context().setOffline(true)
  const failure = await laptop.evaluate(() =>
    group.sign('x', { timeout: 500 }).catch(({ code, devices }) => ({ code, devices })),
  )
  expect(failure).toEqual({ code: 'NO_QUORUM', devices: [phone.id] })
  await phone.context().setOffline(false)
  expect(await roundTrip(phone)).toBe('milk')
  expect([...new Set(sockets.map((url) => new URL(url).hostname))]).toEqual(['127.0.0.1'])
})

test('a frozen phone is sent for, and its own calls outlast the freeze', async ({ openPage, relay, site, visit }) => {
  const [laptop, phone] = [await visit(site.url), await openPage('phone')]
  await laptop.evaluate(async (relays) => {
    const wake = ({ name }, { operation }) => (globalThis.woken = [name, operation])
    await globalThis.openDevice({ relays, wake, approve: true })
  }, relay.addresses)
  await formGroup(2, [laptop, phone])

  // The phone's call is under way when it freezes, and the freeze is longer than the call's timeout.
  await relay.stop()
  await phone.evaluate(() => void (globalThis.earlier = group.sign('before', { timeout: 9000 })))
  const thaw = await freeze(phone)
  await relay.start()
  const signing = laptop.evaluate(async () => (await group.sign('while frozen', { timeout: 1000 })).length)
  await expect.poll(() => laptop.evaluate(() => globalThis.woken)).toEqual(['phone', 'sign'])
  await laptop.waitForTimeout(9000)
  await thaw()

  expect(await roundTrip(phone)).toBe('milk')
  expect([await signing, await phone.evaluate(async () => (await globalThis.earlier).length)]).toEqual([96, 96])
})

test('a ceremony survives the reload of a device that is in it', async ({ openPage }) => {
  const [laptop, phone] = [await openPage('laptop'), await openPage('phone')]
  const tablet = await openPage('tablet', { approve: 'ask' })
  await pair(laptop, phone)
  // The tablet is the inviter, so it is asked, and holds the ceremony open.
  await pair(tablet, laptop)
  const creating = laptop.evaluate(
    async (members) => (await device.createGroup({ threshold: 3, members })).id,
    [phone.id, tablet.id],
  )
  await tablet.waitForFunction(() => prompts.length === 1)
  expect(await phone.reopen()).toBe(phone.id)
  await tablet.evaluate(() => prompts[0].decide(true))
  const id = await creating
  await expect.poll(() => phone.evaluate(() => group?.id)).toBe(id)
  expect(await phone.evaluate(async () => (await group.encrypt('by all three')).length)).toBeGreaterThan(0)
})

test('WebRTC takes over from the relay, with no STUN server, and the relay remains for others', async ({
  openPage,
  relay,
}) => {
  test.skip(!isIsolated, 'It needs a network namespace.')
  const [laptop, phone] = [await openPage('laptop', { direct: true }), await openPage('phone', { direct: true })]
  const plain = await openPage('plain')
  await laptop.evaluate(() => {
    const { setLocalDescription } = RTCPeerConnection.prototype
    RTCPeerConnection.prototype.setLocalDescription = function (description) {
      globalThis.iceServers = this.getConfiguration().iceServers
      return setLocalDescription.call(this, description)
    }
  })
  await formGroup(2, [laptop, phone, plain])
  await expect.poll(async () => (await paths(laptop)).sort()).toEqual(['relay', 'webrtc'])
  expect(await laptop.evaluate(() => globalThis.iceServers)).toEqual([])

  await phone.reopen()
  await expect.poll(async () => (await paths(phone)).sort()).toEqual(['relay', 'webrtc'])
  await relay.stop()
  await expect.poll(() => paths(laptop)).toEqual(['webrtc'])
  expect(await roundTrip(laptop)).toBe('milk')
  await laptop.evaluate((id) => group.send(id, 'large', new Uint8Array(3 << 20)), phone.id)
})
