// npm run demo: serves the notes app, with a relay behind the same port and a gateway in a process of its own.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import * as http from 'node:http'
import * as https from 'node:https'
import { connect } from 'node:net'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { parseArgs } from 'node:util'

import { build } from 'esbuild'
import { fileStorage, startRelay } from 'quorate/node'

import { buildWallet } from '../wallet/build.js'

const USAGE = `Usage: npm run demo -- [options]

  --port N             the default is 4700
  --data DIRECTORY     for the relay's key and the gateway's share. The default is examples/notes/data
  --host NAME          the name at which phones reach this machine. It then listens on every interface
  --cert F --key F     that name's certificate and key, in PEM`

const here = (path) => join(import.meta.dirname, path)

async function siteFiles(relay) {
  const { outputFiles } = await build({ entryPoints: [here('app/main.js')], bundle: true, format: 'esm', write: false })
  return new Map([
    ['/', ['text/html', readFileSync(here('public/index.html'))]],
    ['/style.css', ['text/css', readFileSync(here('public/style.css'))]],
    ['/app.js', ['text/javascript', outputFiles[0].contents]],
    ['/relay-id', ['text/plain', relay.id]],
    ['/shop', ['text/html', readFileSync(here('../wallet/shop.html'))]],
  ])
}

/** One port serves both, so one certificate or tunnel is enough for a phone. */
function passToRelay(relay, { method, url, rawHeaders }, socket, head) {
  const upstream = connect({ host: '127.0.0.1', port: /tcp\/(\d+)/.exec(relay.addresses[0])[1], noDelay: true })
  const headers = rawHeaders.map((text, at) => text + (at % 2 ? '\r\n' : ': ')).join('')
  upstream.write(Buffer.concat([Buffer.from(`${method} ${url} HTTP/1.1\r\n${headers}\r\n`, 'latin1'), head]))
  pipeline(socket, upstream, socket, () => socket.destroy())
}

async function main() {
  const text = { type: 'string' }
  const options = { port: text, data: text, host: text, cert: text, key: text, help: { type: 'boolean' } }
  const { port = '4700', data = here('data'), host, cert, key, help } = parseArgs({ options }).values
  if (help) return console.log(USAGE)
  if (new Set([!host, !cert, !key]).size > 1)
    throw new Error('Give --host, --cert and --key together: a phone needs HTTPS.')

  const server = host ? https.createServer({ cert: readFileSync(cert), key: readFileSync(key) }) : http.createServer()
  const relay = await startRelay({ storage: fileStorage(join(data, 'relay')) })
  const [files] = await Promise.all([siteFiles(relay), buildWallet(join(data, 'wallet'))])
  server.on('request', ({ url }, response) => {
    const [type, body] = files.get(url.split('?')[0]) ?? ['text/plain']
    response.writeHead(body ? 200 : 404, { 'Content-Type': `${type}; charset=utf-8` }).end(body ?? 'Not found')
  })
  server.on('upgrade', (...upgrade) => passToRelay(relay, ...upgrade))
  await once(server.listen(Number(port), host ? undefined : '127.0.0.1'), 'listening')

  const gateway = fork(here('gateway.js'), [join(data, 'gateway'), relay.addresses[0]])
  gateway.on('exit', (code) => process.exit(code ?? 1))
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => gateway.kill())
  await once(gateway, 'message')

  const url = `${host ? `https://${host}` : 'http://localhost'}:${server.address().port}/`
  console.log(`
Open ${url} and choose "Add a device".
  For a second device, open its link ${host ? 'on your phone' : 'in another browser or a private window'}.
  For the gateway, choose "Add a device" again, and paste that link here.
For the wallet, load ${join(data, 'wallet')} as an unpacked extension, and open ${url}shop.
Ctrl-C stops everything.
`)
}

main().catch((error) => {
  console.error(error.code === 'EADDRINUSE' ? 'That port is in use. Choose another with --port.' : error.message)
  process.exit(1)
})
