// Time for deadlines. It stands still while a page is frozen, so that waking up does not end every call at once.

/** Whoever waits reads the clock more often than this, even in a background tab. A longer gap was a pause. */
const LONGEST_STEP_MS = 1500
const TICK_MS = 1000

let lastRead = 0
let awake = 0

/** Milliseconds for which this program has run. Read it at least once a second while a deadline is pending. */
export function awakeTime(): number {
  const now = performance.now()
  awake += Math.max(0, Math.min(now - lastRead, LONGEST_STEP_MS))
  lastRead = now
  return awake
}

/** `setTimeout` in {@link awakeTime}. Returns a function that cancels it. */
export function afterAwake(delay: number, action: () => void): () => void {
  const deadline = awakeTime() + delay
  const check = (): void => {
    const left = deadline - awakeTime()
    if (left > 0) timer = setTimeout(check, Math.min(left, TICK_MS))
    else action()
  }
  let timer = setTimeout(check, Math.min(delay, TICK_MS))
  return () => clearTimeout(timer)
}
