import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'

import { expect, it } from 'vitest'

import { scratchDirectory } from './helpers/scratch.js'
import { describeVectors } from './helpers/vectors.js'

const main = join(import.meta.dirname, '../examples/three-devices/main.js')
const start = async (args, flags = []) =>
  (await promisify(execFile)(process.execPath, [...flags, main, ...args])).stdout

function expectSuccess(output) {
  expect(output.match(/the same, byte for byte/g)).toHaveLength(2)
  expect(output).toMatch(/@noble\/curves\n\s+valid/)
}

it.skipIf(process.arch !== 'x64')('runs its sample on the integer build where multiply-add is not fused', async () => {
  const output = await start([], ['--no-enable-fma3'])
  expectSuccess(output)
  expect(output.match(/engine integer/g)).toHaveLength(3)
})

it("keeps a file's control characters off the terminal", async () => {
  const path = join(scratchDirectory(), 'odd.bin')
  writeFileSync(path, Buffer.from('\u001b[2J\u0000\xff no line end', 'latin1'))
  const output = await start([path])
  expectSuccess(output)
  expect(output).not.toContain('\u001b')
})

it('names a file that it cannot read', async () => {
  await expect(start(['missing.csv'])).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^Could not read missing.csv.*\n$/),
  })
})

describeVectors('sensor-occupancy', (directory) => {
  it('round-trips a real sensor log', async () => {
    const output = await start([join(directory, 'datatraining.txt')])
    expectSuccess(output)
    expect(output).toContain('8,144 lines')
  })
})
