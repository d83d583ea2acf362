import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'

import { expect, it, onTestFinished } from 'vitest'

import { scratchDirectory } from '../helpers/scratch.js'

function start(program, ...args) {
  const path = join(import.meta.dirname, '../../examples/credentials', program)
  const child = spawn(process.execPath, [path, ...args], { stdio: ['ignore', 'pipe', 'inherit'] })
  const exited = once(child, 'exit')
  const stop = (signal) => (child.kill(signal), exited)
  onTestFinished(() => stop('SIGKILL'))
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  return { stop, lastWord: async () => (await lines.next()).value.split(' ').at(-1) }
}

it('the login server registers and checks passwords, across a crash of a holder', { timeout: 120_000 }, async () => {
  const directory = scratchDirectory()
  const server = start('server.js', join(directory, 'server'), '0')
  const holders = []
  for (const name of ['first', 'second'])
    holders.push(start('holder.js', join(directory, name), await server.lastWord()))
  const address = await server.lastWord()
  const post = async (route, user, password) => {
    const response = await fetch(`${address}/${route}`, { method: 'POST', body: JSON.stringify({ user, password }) })
    return response.status
  }

  expect(await post('register', 'alice', 'correct horse')).toBe(201)
  expect(await post('register', 'alice', 'another')).toBe(409)
  expect(await post('login', 'alice', 'wrong horse')).toBe(401)
  expect(await post('login', 'bob', 'correct horse')).toBe(401)
  expect(await post('login', 'alice')).toBe(400)
  expect(JSON.parse(readFileSync(join(directory, 'server/accounts.jsonl'))).sealed).toMatch(/^[0-9a-f]{32}$/)

  await holders[0].stop('SIGKILL')
  await start('holder.js', join(directory, 'first')).lastWord()
  expect(await post('login', 'alice', 'correct horse')).toBe(200)
  expect(await Promise.all([server.stop(), holders[1].stop()])).toEqual([
    [0, null],
    [0, null],
  ])
})
