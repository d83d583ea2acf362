// Keeps a process that streams a file under 200 MB.
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

const COLLECT_EVERY_BYTES = 12 * 1024 * 1024
let uncollected = 0
let collect: (() => void) | undefined

/** Left alone, V8 lets spent parts pile up to about as much as the rest of the process. */
export function collectAfter(bytes: number): void {
  if ((uncollected += bytes) < COLLECT_EVERY_BYTES) return
  uncollected = 0
  if (!collect) setFlagsFromString('--expose-gc')
  ;(collect ??= runInNewContext('gc') as () => void)()
}

/** Call this before loading libp2p, which would grow V8's young generation by 30 MB for good. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1')
}
