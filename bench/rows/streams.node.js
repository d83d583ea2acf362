// The memory that a very large stream takes.
import { createHash, randomBytes } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Duplex } from 'node:stream'
import { pipeline } from 'node:stream/promises'

import { peakMemory, startDaemons } from '../lib/command.js'
import { duration } from '../lib/format.js'
import { inFreshProcess } from '../lib/fresh-process.js'

const [BYTES, MOST_MEMORY] = [5 * 2 ** 30, 200e6]
const megabytes = (bytes) => `${Math.ceil(bytes / 1e6)} MB`

/** Checks that the bytes come back from `duplex`, and gives the time. */
async function sendThrough(duplex) {
  const [sent, received, started] = [createHash('sha256'), createHash('sha256'), performance.now()]
  const chunk = randomBytes(256 * 1024)
  function* source() {
    for (let at = 0; at < BYTES; at += chunk.length) {
      const numbered = Buffer.from(chunk).fill(`${at}`, 0, 16)
      sent.update(numbered)
      yield numbered
    }
  }
  await pipeline(source, duplex, async (pieces) => {
    for await (const piece of pieces) received.update(piece)
  })
  if (!sent.digest().equals(received.digest())) throw new Error('A stream came back changed.')
  return performance.now() - started
}

const row = (through, measure) => ({
  name: `Stream 5 GiB ${through}`,
  goal: `under ${megabytes(MOST_MEMORY)}`,
  slow: true,
  async measure({ engine }) {
    const { ms, peaks } = await measure(engine)
    const text = `${peaks.map(megabytes).join(', ')}, in ${duration(ms)}`
    return { text, met: peaks.every((peak) => peak < MOST_MEMORY) }
  },
})

export default [
  row('to a file and back, in an app with both holders: memory after each way', (engine) => {
    const folder = mkdtempSync(join(tmpdir(), 'quorate-bench-'))
    try {
      return inFreshProcess(
        engine,
        `import { createReadStream, createWriteStream } from 'node:fs'
        import { pipeline } from 'node:stream/promises'
        import { createTestGroup } from 'quorate/testing'
        const { members, close } = await createTestGroup({ size: 2 })
        const [file, peaks, started] = [${JSON.stringify(join(folder, 'sealed'))}, [], performance.now()]
        async function copy(...streams) {
          await pipeline(...streams)
          peaks.push(1024 * process.resourceUsage().maxRSS)
          return streams[2].bytesWritten
        }
        await copy(createReadStream('/dev/zero', { end: ${BYTES - 1} }), members[0].encryptStream(), createWriteStream(file))
        const length = await copy(createReadStream(file), members[1].decryptStream(), createWriteStream('/dev/null'))
        if (length !== ${BYTES}) throw new Error('The stream came back with another length.')
        console.log(JSON.stringify({ ms: performance.now() - started, peaks }))
        await close()`,
      )
    } finally {
      rmSync(folder, { recursive: true })
    }
  }),
  row('both ways from a shell: memory of each daemon, then each command', async (engine) => {
    const { homes, daemons, start, close } = await startDaemons(engine, 2)
    const commands = [start(homes[0], 'encrypt'), start(homes[1], 'decrypt')]
    const peaks = []
    const watch = () => [...daemons, ...commands].forEach((child, at) => (peaks[at] = peakMemory(child) || peaks[at]))
    const watching = setInterval(watch, 100)
    try {
      commands[0].stdout.pipe(commands[1].stdin)
      const ms = await sendThrough(Duplex.from({ writable: commands[0].stdin, readable: commands[1].stdout }))
      return { ms, peaks }
    } finally {
      clearInterval(watching)
      await close()
    }
  }),
]
