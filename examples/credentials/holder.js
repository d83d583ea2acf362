// node holder.js DIRECTORY [INVITATION]: keeps one share of the login server's AES key.
import { Device, policy } from 'quorate'
import { serveCredentials } from 'quorate/garbled'
import { fileStorage } from 'quorate/node'

const { allOf, anyOf, forOperation, labelPrefix, rateLimit } = policy
const [directory, invitation] = process.argv.slice(2)
if (directory === undefined) throw new Error('Usage: node holder.js DIRECTORY [INVITATION]')

// A thief on the login server can test 600 passwords a minute. It cannot decrypt the key's backup, or restore it.
const approve = anyOf(
  allOf(forOperation('credential-generate'), labelPrefix('logins')),
  allOf(forOperation('credential-encrypt'), rateLimit({ items: 600, windowMs: 60_000 })),
)
const device = await Device.open({ name: 'holder', storage: fileStorage(directory), approve })
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void device.close())

if (device.groups.length === 0 && invitation === undefined) {
  throw new Error('The first start needs one of the invitations that server.js prints.')
}
await serveCredentials(device.groups[0] ?? (await (await device.join(invitation)).group))
console.log('Serving.')
