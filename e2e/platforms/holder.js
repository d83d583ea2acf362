import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

import { Device, memoryStorage } from 'quorate'
import { startRelay } from 'quorate/node'

/** The other party of each smoke test. `/invite` leads to a 2-of-2 group, and `/report` takes the outcome. */
export async function startHolder() {
  const relay = await startRelay({ storage: memoryStorage() })
  const options = { storage: memoryStorage(), listen: [], relays: relay.addresses, timeout: 60_000 }
  const device = await Device.open({ ...options, approve: () => true })
  const server = createServer(async (request, response) => {
    response.setHeader('Access-Control-Allow-Origin', '*')
    if (request.url === '/report') return response.end(void server.emit('report', await json(request)))
    const { code, accepted } = await device.invite()
    accepted.then((joiner) => device.createGroup({ threshold: 2, members: [joiner] })).catch(() => {})
    response.end(JSON.stringify({ code, relays: relay.addresses }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    nextReport: async (signal) => (await once(server, 'report', { signal }))[0],
    async close() {
      server.close().closeAllConnections()
      await Promise.all([device.close(), relay.close()])
    },
  }
}
