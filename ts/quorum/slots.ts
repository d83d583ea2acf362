import { abortError, throwIfAborted } from '../input.js'

interface Waiter {
  readonly weight: number
  isCancelled: boolean
  admit(): void
  next?: Waiter
}

/** Lets calls in, first come first served, while their weights sum to no more than the capacity. */
export class Slots {
  readonly #capacity: number
  #taken = 0
  #first: Waiter | undefined
  #last: Waiter | undefined

  constructor(capacity: number) {
    this.#capacity = capacity
  }

  async run<Result>(wanted: number, signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> {
    throwIfAborted(signal)
    const weight = Math.min(wanted, this.#capacity)
    if (this.#first === undefined && this.#taken + weight <= this.#capacity) this.#taken += weight
    else await this.#wait(weight, signal)
    try {
      return await work()
    } finally {
      this.#taken -= weight
      this.#admitWaiters()
    }
  }

  #wait(weight: number, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const cancel = (): void => {
        waiter.isCancelled = true
        if (signal) reject(abortError(signal))
        this.#admitWaiters()
      }
      const admit = (): void => {
        signal?.removeEventListener('abort', cancel)
        resolve()
      }
      const waiter: Waiter = { weight, isCancelled: false, admit }
      signal?.addEventListener('abort', cancel, { once: true })
      if (this.#first === undefined || this.#last === undefined) this.#first = waiter
      else this.#last.next = waiter
      this.#last = waiter
    })
  }

  #admitWaiters(): void {
    for (; this.#first !== undefined; this.#first = this.#first.next) {
      if (this.#first.isCancelled) continue
      if (this.#taken + this.#first.weight > this.#capacity) return
      this.#taken += this.#first.weight
      this.#first.admit()
    }
  }
}
