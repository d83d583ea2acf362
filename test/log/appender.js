// A gateway that appends numbered records until it is killed, and prints each once it is acknowledged.
import { writeSync } from 'node:fs'

import { Device } from 'quorate'
import { openLog } from 'quorate/log'
import { fileStorage } from 'quorate/node'

const [directory, run] = process.argv.slice(2)
const storage = fileStorage(directory)
const device = await Device.open({ storage })
const log = await openLog(device.groups[0], { name: 'boiler', storage, granularity: 8, batchRecords: 12 })
for (let next = 0; ; next += 5) {
  const records = [0, 1, 2, 3, 4].map((offset) => `${run}:${next + offset}`)
  await Promise.all(records.map((record) => log.append(record)))
  writeSync(1, records.join('\n') + '\n')
}
