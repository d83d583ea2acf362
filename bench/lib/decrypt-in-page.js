// The page's half of rows/browser.node.js.
import { multiaddr } from '@multiformats/multiaddr'
import { equalBytes } from '@noble/curves/utils.js'

import { Device, indexedDbStorage } from '../../dist/index.js'
import { createEchoNode, ECHO } from './echo-node.js'
import { randomBytes } from './random.js'

export function rowsFor({ code, echoAddress }) {
  async function setup({ engine }) {
    const device = await Device.open({ storage: indexedDbStorage(), engine })
    const group = await (await device.join(code)).group
    const stream = await (await createEchoNode()).dialProtocol(multiaddr(echoAddress), ECHO)
    const echo = ({ sealed }) =>
      new Promise((resolve) => {
        stream.addEventListener('message', ({ data }) => resolve(data.subarray()), { once: true })
        stream.send(sealed)
      })
    return {
      input: async (message = randomBytes(64)) => ({ message, sealed: await group.encrypt(message) }),
      ours: ({ sealed }) => group.decrypt(sealed),
      peers: { echo },
      check: ({ message, sealed }, opened, peers) => equalBytes(opened, message) && equalBytes(peers.echo, sealed),
      close: () => device.close(),
    }
  }
  return [{ name: 'decrypt', setup }]
}
