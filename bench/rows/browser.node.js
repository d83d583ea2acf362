import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

import { Device } from '../../dist/index.js'
import { fileStorage } from '../../dist/node/index.js'
import { createEchoNode, ECHO } from '../lib/echo-node.js'
import { duration, times } from '../lib/format.js'
import { runInBrowser } from '../lib/runtimes.js'

const LIMIT = 4
const WEB_SOCKET = ['/ip4/127.0.0.1/tcp/0/ws']

/** This process is the holder and the echo, and a Chromium that it starts does the timing. */
const decryptFromChromium = {
  name: 'Decrypt from Chromium with a Node holder, against a libp2p echo on an open stream',
  goal: `at most ${LIMIT}x`,
  async measure({ engine, seconds }) {
    const folder = await mkdtemp(join(tmpdir(), 'quorate-bench-'))
    const storage = fileStorage(join(folder, 'holder'))
    const holder = await Device.open({ storage, listen: WEB_SOCKET, approve: () => true, engine })
    const echo = await createEchoNode(WEB_SOCKET)
    try {
      await echo.handle(ECHO, (stream) => stream.addEventListener('message', ({ data }) => stream.send(data)))
      const { code, accepted } = await holder.invite()
      accepted.then((page) => holder.createGroup({ threshold: 2, members: [page] })).catch(() => {})
      const [page, rows] = [join(import.meta.dirname, '../lib/decrypt-in-page.js'), join(folder, 'rows.js')]
      const peers = JSON.stringify({ code, echoAddress: String(echo.getMultiaddrs()[0]) })
      await writeFile(rows, `import { rowsFor } from ${JSON.stringify(page)}\nexport default rowsFor(${peers})`)

      let result
      await runInBrowser(
        { runtime: 'chromium', engine, filters: [], seconds: 4 * seconds },
        [rows],
        (each) => (result = each),
      )
      const { ms, peerMs } = result
      return { text: `${times(ms / peerMs)} (${duration(ms)} against ${duration(peerMs)})`, met: ms <= LIMIT * peerMs }
    } finally {
      await Promise.all([holder.close(), echo.stop()])
      await rm(folder, { recursive: true })
    }
  },
}

export default [decryptFromChromium]
