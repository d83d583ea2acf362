// Keeps a process that streams a file under 200 MB, and lets it end.
import { setFlagsFromString } from 'node:v8'

import { collect } from '../node/garbage.js'

/** Call this before loading libp2p, which would grow V8's young generation by 30 MB for good. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1')
  // Buffers count against the old generation's limit. A tight one means a full collection for every 5 MB of a file.
  setFlagsFromString('--heap-growing-percent=100')
}

/** `process.exit` waits for V8's compiler threads, which may be waiting for a collection: nodejs/node#54918. */
export function exit(code = 0): never {
  collect()
  process.exit(code)
}
