/** How long this library keeps the thread, over all calls in progress, before it lets others run. */
const SLICE_MS = 6

let sliceStart: number | undefined
const waiting: (() => void)[] = []
let channel: MessageChannel | undefined

/**
 * Call this between short pieces of a long loop, and await what it returns. It gives `undefined`
 * until the current slice has run long, and then a promise for a fresh one. Callers take turns.
 */
export function yieldIfDue(): Promise<void> | undefined {
  if (performance.now() - (sliceStart ?? startSlice()) < SLICE_MS) return undefined
  return new Promise((resolve) => waiting.push(resolve))
}

function startSlice(): number {
  // Timers would be throttled to one a second in a hidden tab. In Node, a port would keep the process alive.
  const { setImmediate } = globalThis as { setImmediate?: (task: () => void) => unknown }
  if (setImmediate) {
    setImmediate(endSlice)
  } else {
    channel ??= new MessageChannel()
    channel.port1.onmessage = endSlice
    channel.port2.postMessage(null)
  }
  return (sliceStart = performance.now())
}

function endSlice(): void {
  sliceStart = undefined
  const resume = waiting.shift()
  if (!resume) return
  startSlice()
  resume()
}
