// node server.js DIRECTORY [PORT]: a login server whose password hashes are encrypted under a key that it never has.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'

import { Device, QuorateError } from 'quorate'
import { createCredentialKey, listCredentialKeys, openCredentialKey } from 'quorate/garbled'
import { fileStorage } from 'quorate/node'

import { openAccounts } from './accounts.js'

const MAX_BODY_BYTES = 4096
const [directory, port = '8080'] = process.argv.slice(2)
if (directory === undefined) throw new Error('Usage: node server.js DIRECTORY [PORT]')

const device = await Device.open({ name: 'login server', storage: fileStorage(join(directory, 'device')) })

async function pairWithHolders() {
  const invitations = [await device.invite(), await device.invite()]
  for (const { code } of invitations) console.log(`Start a holder with this invitation: ${code}`)
  return device.createGroup({ threshold: 2, members: await Promise.all(invitations.map(({ accepted }) => accepted)) })
}

const group = device.groups[0] ?? (await pairWithHolders())
const isMade = (await listCredentialKeys(group)).length > 0
const key = await (isMade ? openCredentialKey : createCredentialKey)(group, { name: 'logins' })
const accounts = await openAccounts(join(directory, 'accounts.jsonl'), key)

async function answer(request) {
  if (request.method !== 'POST' || !['/register', '/login'].includes(request.url)) {
    return [404, 'POST to /register or /login.']
  }
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES)) {
    return [413, `Send a Content-Length of at most ${MAX_BODY_BYTES}.`]
  }
  const { user, password } = (await json(request).catch(() => undefined)) ?? {}
  if (![user, password].every((field) => typeof field === 'string' && field !== '')) {
    return [400, 'Send JSON with a user and a password.']
  }
  if (request.url === '/register') {
    return (await accounts.register(user, password)) ? [201, 'Registered.'] : [409, 'That name is taken.']
  }
  return (await accounts.login(user, password)) ? [200, 'Welcome.'] : [401, 'Wrong name or password.']
}

const server = createServer(async (request, response) => {
  const [status, text] = await answer(request).catch((error) => {
    console.error(error.message)
    return [error instanceof QuorateError ? 503 : 500, 'Logins are unavailable.']
  })
  response.writeHead(status, { 'content-type': 'text/plain' }).end(`${text}\n`)
})
await once(server.listen(Number(port), '127.0.0.1'), 'listening')
console.log(`Listening on http://127.0.0.1:${server.address().port}`)

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => server.close(() => void Promise.all([device.close(), accounts.close()])))
}
