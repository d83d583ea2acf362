// A frozen page, a sleeping laptop or a change of network leaves connections that look open and carry nothing.
import { onOnline } from '#platform'
import type { Connection } from '@libp2p/interface'

const BEAT_MS = 1000
const SLEEP_MS = 4000
const PROBE_MS = 2500

/** Calls `listener` when this program runs again after a pause, or is back online. Returns a function that stops it. */
export function onResume(listener: () => void): () => void {
  let last = Date.now()
  // The wall clock, because the monotonic one stops while some machines sleep.
  const timer = setInterval(() => {
    const pause = Date.now() - last
    last += pause
    if (pause > SLEEP_MS) listener()
  }, BEAT_MS)
  const stopListening = onOnline(listener)
  return () => {
    clearInterval(timer)
    stopListening()
  }
}

/** Ends a connection that does not answer. libp2p's own pings take up to 15 seconds, which is longer than a call. */
export async function probe(connection: Connection): Promise<void> {
  const signal = AbortSignal.timeout(PROBE_MS)
  try {
    // No node serves this protocol, and saying so is answer enough.
    await connection.newStream('/quorate/probe', { signal, runOnLimitedConnection: true })
  } catch (error) {
    if (signal.aborted) connection.abort(error as Error)
  }
}
