// One household's story, through the demo's real screens, relay and gateway process.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { verify } from 'quorate/verify'

import { hex, keystoreOf, publicKeyOf, secretKey } from '../test/helpers/keystore.js'
import { launchOptions } from './support/chromium.js'
import { startDemo } from './support/demo.js'
import { expect, test } from './support/fixtures.js'
import { look } from './support/screens.js'

let demo
const MARKUP = '<img src=x>'

const press = (page, name) => page.getByRole('button', { name, exact: true }).last().click()
const sees = (page, text) => expect(page.getByText(text).last()).toBeVisible()
const openEntry = (page, title) => page.locator('button.open', { hasText: title }).click()
const downloaded = async (page, act) => (await Promise.all([page.waitForEvent('download'), act()]))[0].path()
const upload = (name, text) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) })

async function name(page, text) {
  await page.getByLabel('Name this device').fill(text)
  await press(page, 'Continue')
}

/** `join(link)` makes the other device join, and gives the short code that it shows. */
async function addDevice(inviter, join) {
  await press(inviter, 'Add a device')
  const link = await inviter.getByLabel('Link', { exact: true }).inputValue()
  await look(inviter, 'invite')
  await expect(inviter.locator('.code')).toHaveText(await join(link))
  await look(inviter, 'compare')
  await press(inviter, 'They match')
}

async function removeDevice(page, name) {
  await page.locator('li', { hasText: name }).getByRole('button', { name: 'Remove' }).click()
  await look(page, 'remove')
  await page.getByRole('dialog').getByRole('button', { name: 'Remove' }).click()
  await demo.answer(`remove ${name}`, 'yes')
  await expect(page.locator('li', { hasText: name })).toHaveCount(0)
  await expect(page.locator('dialog')).toHaveCount(0)
}

async function approve(page, question) {
  await page.getByRole('dialog', { name: question }).getByRole('button', { name: 'Approve' }).click()
}

async function expectNote(page, title, text) {
  await openEntry(page, title)
  await expect(page.getByLabel('Text', { exact: true })).toHaveValue(text)
  await press(page, 'Close')
}

test.beforeAll(async () => (demo = await startDemo()))
test.afterAll(() => demo.stop())

test('the notes app and the wallet', async ({ visit, playwright }) => {
  test.slow()
  const laptop = await visit(demo.url)
  let phone, backup, phrase
  const joinAs = (text) => async (link) => {
    await phone.goto(link)
    if (text) await name(phone, text)
    const code = await phone.locator('.code').textContent()
    await look(phone, 'joining')
    return code
  }

  await test.step('pairing, and making the key', async () => {
    await sees(laptop, 'Name this device')
    await look(laptop, 'welcome')
    await name(laptop, 'laptop')
    await addDevice(laptop, (link) => (demo.type(link), demo.read(/should show (\d+ \d+)/)))
    phone = await visit('about:blank', { phone: true })
    await addDevice(laptop, joinAs('phone'))
    await look(laptop, 'setup')
    await press(laptop, 'Make the key')
    for (const page of [laptop, phone]) await sees(page, 'Quorum · 3 of 3 online')
    await look(laptop, 'empty')
  })

  await test.step('a note from the laptop opens on the phone', async () => {
    for (const [title, text] of [
      [MARKUP, MARKUP],
      ['Shopping', 'Milk, bread and six eggs'],
    ]) {
      await press(laptop, 'New note')
      await laptop.getByLabel('Title').fill(title)
      await laptop.getByLabel('Text', { exact: true }).fill(text)
      await look(laptop, 'editor')
      await press(laptop, 'Save')
      await expectNote(phone, title, text)
    }
    await expect(phone.locator('img')).toHaveCount(0)
    await phone.locator('li', { hasText: MARKUP }).getByRole('button', { name: 'Delete' }).click()
    await look(phone, 'delete')
    await press(phone, 'Delete')
    await expect(laptop.locator('button.open')).toHaveCount(1)
  })

  await test.step('a file needs a person, who may refuse', async () => {
    const [chooser] = await Promise.all([laptop.waitForEvent('filechooser'), press(laptop, 'Add file')])
    await chooser.setFiles(upload('passport.txt', 'P<UTO'))
    await sees(phone, 'passport.txt')
    await look(phone, 'notes')
    await openEntry(laptop, 'passport.txt')
    await sees(phone, 'files/passport.txt')
    await Promise.all([look(phone, 'approval'), look(laptop, 'waiting')])
    await press(phone, 'Refuse')
    await demo.answer('passport', 'no')
    await sees(laptop, /to agree.*refused/)
    await look(laptop, 'refused')
    await press(laptop, 'Close')
    const path = await downloaded(laptop, () =>
      openEntry(laptop, 'passport.txt').then(() => approve(phone, 'laptop wants to open')),
    )
    expect(readFileSync(path, 'utf8')).toBe('P<UTO')
    await press(phone, 'Activity')
    await expect(phone.locator('li', { hasText: 'decrypt' }).locator('.badge')).toHaveText(['answered', 'refused'])
    await look(phone, 'activity')
  })

  await test.step('the wallet', async () => {
    const extension = join(demo.data, 'wallet')
    const args = [...launchOptions.args, `--load-extension=${extension}`, `--disable-extensions-except=${extension}`]
    const context = await playwright.chromium.launchPersistentContext('', { ...launchOptions, args })
    try {
      await useWallet(context, laptop, phone)
    } finally {
      await context.close()
    }
  })

  await test.step('the phone is wiped, and replaced', async () => {
    await removeDevice(laptop, 'wallet')
    await phone.goto('about:blank')
    await sees(laptop, 'Quorum · 2 of 3 online')
    await look(laptop, 'devices')
    const session = await phone.context().newCDPSession(phone)
    await session.send('Storage.clearDataForOrigin', { origin: new URL(demo.url).origin, storageTypes: 'indexeddb' })
    await removeDevice(laptop, 'phone')
    await addDevice(laptop, joinAs())
    await demo.answer('add phone', 'yes')
    await expectNote(phone, 'Shopping', 'Milk, bread and six eggs')
  })

  await test.step('a backup', async () => {
    await press(laptop, 'Backup')
    await look(laptop, 'backup')
    await press(laptop, 'Make a phrase')
    phrase = (await laptop.locator('.words li').allTextContents()).join(' ')
    await look(laptop, 'phrase')
    await press(laptop, 'Written down')
    await Promise.all([approve(phone, 'recovery phrase'), sees(laptop, 'It is set')])
    backup = await downloaded(laptop, () =>
      Promise.all([press(laptop, 'Save a backup'), approve(phone, 'backup'), demo.answer('backup', 'yes')]),
    )
  })

  await test.step('it restores on new devices', async () => {
    await press(laptop, 'Devices')
    await removeDevice(laptop, 'phone')
    await sees(phone, 'This device was removed')
    await look(phone, 'removed')
    await press(phone, 'Start again')
    await addDevice(phone, (link) => (demo.type(link), demo.read(/should show (\d+ \d+)/)))
    await press(phone, 'Restore a backup')
    await phone.getByLabel('Backup file').setInputFiles(upload('backup.json', readFileSync(backup)))
    await phone.getByLabel('Recovery phrase').fill(phrase)
    await look(phone, 'restore')
    await press(phone, 'Restore')
    await expectNote(phone, 'Shopping', 'Milk, bread and six eggs')
  })
})

async function useWallet(context, laptop, phone) {
  const worker = context.serviceWorkers()[0] ?? (await context.waitForEvent('serviceworker'))
  const wallet = await context.newPage()
  await wallet.goto(new URL('wallet.html', worker.url()).href)
  await press(laptop, 'Devices')
  await addDevice(laptop, async (link) => {
    await wallet.getByLabel('Link').fill(link)
    await press(wallet, 'Join')
    await sees(wallet, /\d{3} \d{3}/)
    await look(wallet, 'wallet-join')
    return wallet.locator('.code').textContent()
  })
  await sees(phone, 'Add wallet')
  await look(phone, 'approve-change')
  await approve(phone, 'change your devices')

  await wallet.getByLabel('Name').fill('imported')
  await wallet.getByLabel('Keystore').setInputFiles(upload('keystore.json', JSON.stringify(keystoreOf('scrypt'))))
  await wallet.getByLabel('Password').fill('secret')
  await press(wallet, 'Import')
  await approve(phone, 'import a key')
  await sees(wallet, 'Imported.')
  await sees(wallet, hex(publicKeyOf(secretKey)))
  await look(wallet, 'wallet')
  await wallet.close()

  const shop = await context.newPage()
  await shop.goto(`${demo.url}shop`)
  await press(shop, 'Sign with the wallet')
  const prompt = phone.getByRole('dialog', { name: 'wallet wants to sign' })
  await expect(prompt).toContainText(`${new URL(demo.url).origin}So wallet says.Order 1042: one bicycle`)
  await look(phone, 'approve-signature')
  const shown = await prompt.elementHandle()

  const session = await context.newCDPSession(shop)
  const states = []
  session.on('ServiceWorker.workerVersionUpdated', ({ versions }) =>
    states.push(...versions.map((each) => each.runningStatus)),
  )
  await session.send('ServiceWorker.enable')
  await session.send('ServiceWorker.stopAllWorkers')
  await expect.poll(() => states.join()).toMatch(/stopped.*running/)
  // The very dialog that was shown before the stop.
  await (await shown.$('button.primary')).click()

  await sees(shop, 'Signature: ')
  await look(shop, 'shop')
  const [, signature] = /Signature: (\w+)/.exec(await shop.getByRole('status').textContent())
  expect(verify(publicKeyOf(secretKey), 'Order 1042: one bicycle', Buffer.from(signature, 'hex'))).toBe(true)
}
