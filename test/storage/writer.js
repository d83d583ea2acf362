// Opens the storage in a process of its own, and counts upwards in it, printing each number once it is stored.
import { writeSync } from 'node:fs'

import { fileStorage } from 'quorate/node'

const store = await fileStorage(process.argv[2]).open()
for (let count = 1; ; count++) {
  await store.set('count', new TextEncoder().encode(String(count)))
  writeSync(1, `${count}\n`)
}
