/* global device, openDevice */
import { test as base, devices, expect } from '@playwright/test'
import { memoryStorage } from 'quorate'
import { startRelay } from 'quorate/node'

import { isIsolated } from './namespace.js'
import { bundle, serve } from './site.js'

export { expect }

/** Chromium throttles by spinning, so each such phone costs most of a core for as long as it is open. */
const PHONE_SLOWDOWN = 2

export const test = base.extend({
  /** A blank page with support/page.js in it. A test may add to `site.files`. */
  site: [
    // eslint-disable-next-line no-empty-pattern
    async ({}, use) => {
      const page = '<!doctype html><link rel="icon" href="data:,"><script type="module" src="/page.js"></script>'
      const site = await serve({ '/': page, '/page.js': await bundle("import './page.js'") })
      await use(site)
      site.close()
    },
    { scope: 'worker' },
  ],

  // eslint-disable-next-line no-empty-pattern
  relay: async ({}, use) => {
    const storage = memoryStorage()
    let relay = await startRelay({ storage })
    await use({
      addresses: relay.addresses,
      stop: () => relay.close(),
      start: async () => void (relay = await startRelay({ storage })),
    })
    await relay.close()
  },

  /** Opens `url` in a browser context of its own, as another device would. An uncaught error in it fails the test. */
  visit: async ({ browser }, use) => {
    const [contexts, errors] = [[], []]
    await use(async (url, { phone = false } = {}) => {
      const context = await browser.newContext(phone ? devices['Pixel 7'] : {})
      contexts.push(context)
      context.on('weberror', (error) => errors.push(error.error()))
      // This makes Chromium offer WebRTC its real address, in place of a name that needs multicast DNS.
      await context.grantPermissions(['microphone'])
      // WebRTC would send to the machine's real network.
      if (!isIsolated) await context.addInitScript(() => delete globalThis.RTCPeerConnection)
      const page = await context.newPage()
      await page.goto(url)
      if (phone)
        await (await context.newCDPSession(page)).send('Emulation.setCPUThrottlingRate', { rate: PHONE_SLOWDOWN })
      return page
    })
    await Promise.all(contexts.map((context) => context.close()))
    expect(errors).toEqual([])
  },

  /** A page of its own with an open device on the relay. `page.reopen()` reloads it, and `page.newTab()` adds a tab. */
  openPage: async ({ visit, site, relay }, use) => {
    const equip = async (page, options) => {
      const open = () => page.evaluate((options) => openDevice(options), options)
      const newTab = async () => {
        const tab = await page.context().newPage()
        await tab.goto(site.url)
        return equip(tab, options)
      }
      return Object.assign(page, { id: await open(), newTab, reopen: () => page.reload().then(open) })
    }
    await use(async (name, { phone, ...options } = {}) =>
      equip(await visit(site.url, { phone }), { name, relays: relay.addresses, ...options }),
    )
  },
})

/**
 * Stops a page's scripts and timers, as a locked phone does, and returns a function that wakes it.
 * Chromium will not freeze a page that Playwright keeps in focus, so this uses the debugger.
 */
export async function freeze(page) {
  const session = await page.context().newCDPSession(page)
  await session.send('Debugger.enable')
  await Promise.all([
    new Promise((resolve) => session.once('Debugger.paused', resolve)),
    session.send('Debugger.pause'),
  ])
  return () => session.send('Debugger.disable')
}

export async function pair(inviter, joiner) {
  const code = await inviter.evaluate(async () => (await device.invite()).code)
  await joiner.evaluate(async (code) => void (globalThis.pairing = await device.join(code)), code)
}

/** Pairs the pages of `openPage` with the first, and waits until each has the group. */
export async function formGroup(threshold, pages) {
  const [first, ...others] = pages
  for (const other of others) await pair(first, other)
  const members = others.map(({ id }) => id)
  await first.evaluate(async (options) => void (await device.createGroup(options)), { threshold, members })
  for (const other of others) await other.evaluate(async () => void (await globalThis.pairing.group))
}
