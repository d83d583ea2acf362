// Left alone, V8 lets 64 MB of spent buffers pile up, and then clears them with a full collection for every 5 MB of a
// file, which takes most of a stream's time. Collecting the young generation takes a fraction of a millisecond.
import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

type Collect = (options?: { type: 'minor' }) => void

const MiB = 1024 * 1024
const COLLECT_EVERY_BYTES = 4 * MiB
/** A buffer that outlives two collections is no longer young. Those come to about 10 MB in this many. */
const COLLECTIONS_PER_FULL_ONE = 128
/** A full collection of a larger heap is a long pause, for little gain in proportion. V8 decides on those. */
const SMALL_HEAP_BYTES = 64 * MiB

let [uncollected, collections] = [0, 0]
let collector: Collect | undefined

/** V8 hands `gc` only to contexts that are made while a flag is set. The flag is left as it was found. */
function findCollector(): Collect {
  const exposed = (): Collect | undefined => runInNewContext('globalThis.gc') as Collect | undefined
  let found = exposed()
  // bun has no V8 to set a flag in.
  if (!found && !process.versions.bun) {
    setFlagsFromString('--expose-gc')
    found = exposed()
    setFlagsFromString('--no-expose-gc')
  }
  return found ?? ((): void => undefined)
}

export const collect: Collect = (...options) => (collector ??= findCollector())(...options)

/** Call this when buffers of that size have just been let go. */
export function collectAfter(bytes: number): void {
  if ((uncollected += bytes) < COLLECT_EVERY_BYTES) return
  uncollected = 0
  // glibc keeps freed pages up to twice the largest block that it has seen freed (mallopt(3)). Without this block, it
  // returns each collection's pages to the kernel, and the stream faults them in again.
  if (collections === 0) Buffer.allocUnsafeSlow(COLLECT_EVERY_BYTES)
  if (++collections % COLLECTIONS_PER_FULL_ONE === 0 && getHeapStatistics().used_heap_size < SMALL_HEAP_BYTES) collect()
  else collect({ type: 'minor' })
}
