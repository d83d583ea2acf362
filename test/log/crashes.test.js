import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'

import { openLog } from 'quorate/log'
import { fileStorage } from 'quorate/node'
import { createTestDevice } from 'quorate/testing'
import { expect, it } from 'vitest'

import { closing, groupOf, sleep } from '../helpers/devices.js'
import { scratchDirectory } from '../helpers/scratch.js'
import { readAll } from './helpers.js'

const KILLS = Number(process.env.QUORATE_KILLS ?? 5)

it(`loses no acknowledged record to ${KILLS} kills`, { timeout: 60_000 + 10_000 * KILLS }, async () => {
  const [directory, listen] = [scratchDirectory(), ['/ip4/127.0.0.1/tcp/0']]
  const storage = fileStorage(directory)
  const { devices } = await groupOf(2, [{ storage, listen }, { listen }])
  await devices[0].close()

  let printed = ''
  for (let run = 0; run < KILLS; run++) {
    const child = spawn(process.execPath, [join(import.meta.dirname, 'appender.js'), directory, run], {
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    const closed = once(child, 'close')
    child.stdout.on('data', (data) => (printed += data))
    await Promise.race([once(child.stdout, 'data'), closed])
    await sleep(100 + ((run * 137) % 400))
    child.kill('SIGKILL')
    expect((await closed)[1]).toBe('SIGKILL')
  }

  const log = await closing(
    openLog((await closing(createTestDevice({ storage, listen }))).groups[0], { name: 'boiler', storage }),
  )
  const [found, acknowledged] = [await readAll(log), new Set(printed.split('\n').slice(0, -1))]
  expect(acknowledged.size).toBeGreaterThanOrEqual(5 * KILLS)
  expect(found.filter((record) => acknowledged.has(record))).toEqual([...acknowledged])
})
