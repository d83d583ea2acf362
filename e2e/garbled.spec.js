/* global device, garbled, group, openDevice */
import { createCipheriv, randomBytes } from 'node:crypto'

import { Device, memoryStorage } from 'quorate'
import { aesCircuit, compute, createCredentialKey, serveCredentials } from 'quorate/garbled'

import { expect, test } from './support/fixtures.js'
import { bundle } from './support/site.js'

test('a page garbles, evaluates and holds a key share, with two Node devices', async ({ relay, site, visit }) => {
  site.files['/garbled'] = site.files['/'].replace('/page.js', '/garbled.js')
  site.files['/garbled.js'] = await bundle(
    "import './page.js'; import * as garbled from 'quorate/garbled'; globalThis.garbled = garbled",
  )
  const page = await visit(`${site.url}garbled`)
  const pageId = await page.evaluate((relays) => openDevice({ relays }), relay.addresses)
  const open = () =>
    Device.open({ storage: memoryStorage(), relays: relay.addresses, approve: () => true, timeout: 40_000 })
  const [first, second] = [await open(), await open()]
  try {
    await page.evaluate(async (code) => void (await device.join(code)), (await first.invite()).code)
    const pairing = await second.join((await first.invite()).code)
    const members = [await first.createGroup({ threshold: 2, members: [second.id, pageId] }), await pairing.group]
    await page.waitForFunction(() => group !== undefined)

    const [circuit, key, block] = [await aesCircuit(), randomBytes(16), randomBytes(16)]
    const expected = [...createCipheriv('aes-128-ecb', key, null).update(block)]
    for (const evaluator of [pageId, first.id]) {
      const inPage = async ({ evaluator, block }) => {
        const [circuit, inputs] = [await garbled.aesCircuit(), { 1: Uint8Array.from(block) }]
        return (await garbled.compute(group, { id: 'aes', circuit, evaluator, inputs })).map((output) => [...output])
      }
      const outputs = await Promise.all([
        page.evaluate(inPage, { evaluator, block: [...block] }),
        compute(members[0], { id: 'aes', circuit, evaluator }),
        compute(members[1], { id: 'aes', circuit, evaluator, inputs: { 0: key } }),
      ])
      expect(outputs.map(([output]) => [...output])).toEqual([expected, expected, expected])
    }

    await page.evaluate(async () => void (await garbled.serveCredentials(group)))
    await serveCredentials(members[1])
    const split = await createCredentialKey(members[0], { key, pool: 0 })
    expect([...(await split.encrypt(block))]).toEqual(expected)
  } finally {
    await Promise.all([first.close(), second.close()])
  }
})
