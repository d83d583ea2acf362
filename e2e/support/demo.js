import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

import { expect } from '@playwright/test'

/** `npm run demo`, with its relay and gateway, and a terminal to read and type at. */
export async function startDemo() {
  const data = mkdtempSync(join(tmpdir(), 'quorate-demo-'))
  const program = join(import.meta.dirname, '../../examples/notes/demo.js')
  const child = spawn(process.execPath, [program, '--port', '0', '--data', data], {
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  const closed = once(child, 'close')
  let unread = ''
  child.stdout.on('data', (chunk) => (unread += chunk))

  const read = async (pattern) => {
    await expect.poll(() => unread, { intervals: [50] }).toMatch(pattern)
    const match = pattern.exec(unread)
    unread = unread.slice(match.index + match[0].length)
    return match[1]
  }
  const type = (line) => child.stdin.write(`${line}\n`)
  return {
    ...{ data, read, type },
    url: await read(/Open (\S+)/),
    answer: async (question, reply) => type(`${reply} ${await read(new RegExp(`${question}.*"yes (\\d+)"`))}`),
    async stop() {
      child.kill()
      const [code] = await closed
      rmSync(data, { recursive: true, force: true })
      expect(code).toBe(0)
    },
  }
}
