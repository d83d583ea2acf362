import { setTimeout as sleep } from 'node:timers/promises'

import { createTestGroup } from '../../dist/testing/index.js'
import { duration } from '../lib/format.js'
import { median } from '../lib/statistics.js'

/** The CPU time of the whole process, so of all the devices, with their libp2p and storage. */
async function cpuTimeOf(work) {
  const before = process.cpuUsage()
  await work()
  const { user, system } = process.cpuUsage(before)
  return (user + system) / 1000
}

async function refreshTimes({ threshold, size, rounds, engine }) {
  const { members, close } = await createTestGroup({ threshold, size, device: { engine, timeout: 300_000 } })
  try {
    for (const member of members) {
      while ((await member.status()).members.some(({ reachable }) => !reachable)) await sleep(50)
    }
    const times = []
    for (let round = 0; round < rounds; round++) times.push(await cpuTimeOf(() => members[round % size].refresh()))
    return times
  } finally {
    await close()
  }
}

export default [
  {
    name: 'Refresh of 3 of 5, CPU of all five devices',
    goal: 'under 250 ms',
    async measure({ engine }) {
      const ms = median(await refreshTimes({ threshold: 3, size: 5, rounds: 15, engine }))
      return { text: duration(ms), met: ms < 250 }
    },
  },
  {
    name: 'Refresh of 17 of 32, CPU for each device',
    goal: 'under 1 s',
    slow: true,
    async measure({ engine }) {
      const ms = (await refreshTimes({ threshold: 17, size: 32, rounds: 1, engine }))[0] / 32
      return { text: duration(ms), met: ms < 1000 }
    },
  },
]
