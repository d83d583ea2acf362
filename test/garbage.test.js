import { runInNewContext } from 'node:vm'

import { expect, it } from 'vitest'

import { collectAfter } from '../ts/node/garbage.js'

const MiB = 2 ** 20

it("lets few spent buffers pile up, and leaves an app's sandboxes without `gc`", () => {
  const held = () => process.memoryUsage().arrayBuffers
  const [before, readings] = [held(), []]
  while (readings.length < 600) {
    collectAfter(Buffer.alloc(MiB).length)
    readings.push(held())
  }
  expect(Math.max(...readings) - before).toBeLessThan(16 * MiB)
  expect(runInNewContext('typeof gc')).toBe('undefined')
})
