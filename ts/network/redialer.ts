const FIRST_DELAY_MS = 200
const LONGEST_DELAY_MS = 15_000

interface Target {
  delay: number
  timer?: ReturnType<typeof setTimeout> | undefined
  dialling: boolean
  hurried: boolean
}

/** Dials each target until it is no longer wanted, ever less often. */
export class Redialer {
  readonly #targets = new Map<string, Target>()
  readonly #isWanted: (name: string) => boolean
  readonly #dial: (name: string) => Promise<void>
  readonly #longestDelay: number
  #stopped = false

  constructor(
    isWanted: (name: string) => boolean,
    dial: (name: string) => Promise<void>,
    longestDelay = LONGEST_DELAY_MS,
  ) {
    this.#longestDelay = longestDelay
    this.#isWanted = isWanted
    this.#dial = dial
  }

  /** Dials after `delay`, however long the wait between dials had grown. */
  hurry(name: string, delay = 0): void {
    if (this.#stopped || !this.#isWanted(name)) return
    const target = this.#targets.get(name) ?? { delay: FIRST_DELAY_MS, dialling: false, hurried: false }
    this.#targets.set(name, target)
    target.delay = FIRST_DELAY_MS
    // One prompt dial is enough, however many callers ask for it.
    if (target.dialling || target.hurried) return
    target.hurried = true
    this.#schedule(name, target, delay)
  }

  stop(): void {
    this.#stopped = true
    for (const target of this.#targets.values()) clearTimeout(target.timer)
  }

  #schedule(name: string, target: Target, delay: number): void {
    clearTimeout(target.timer)
    target.timer = setTimeout(() => void this.#attempt(name, target), delay)
  }

  async #attempt(name: string, target: Target): Promise<void> {
    target.dialling = true
    // Why a dial failed changes nothing: it is tried again.
    if (this.#isWanted(name)) await this.#dial(name).catch(() => undefined)
    target.dialling = false
    if (this.#stopped || !this.#isWanted(name)) {
      this.#targets.delete(name)
      return
    }
    target.hurried = target.delay === FIRST_DELAY_MS
    this.#schedule(name, target, target.delay * (0.75 + Math.random() / 2))
    target.delay = Math.min(2 * target.delay, this.#longestDelay)
  }
}
