import type { Machine } from './machine.js'

const WINDOW_MS = 5 * 60_000
const MAX_UNWANTED = 5

/** Bounds the prompts that one device can raise by offering ever new groups. */
export class OfferGate {
  readonly #offers = new Map<string, { at: number; machine: Machine }[]>()

  /** One offer may be open at a time, and only a few may lately have come to nothing. */
  isOpenTo(device: string): boolean {
    const unaccepted = this.#unaccepted(device)
    return unaccepted.length < MAX_UNWANTED && unaccepted.every(({ machine }) => machine.isClosed)
  }

  note(device: string, machine: Machine): void {
    this.#offers.set(device, [...this.#unaccepted(device), { at: performance.now(), machine }])
  }

  #unaccepted(device: string): { at: number; machine: Machine }[] {
    const offers = this.#offers.get(device) ?? []
    return offers.filter(
      ({ at, machine }) => machine.snapshot.sponsor === undefined && performance.now() - at < WINDOW_MS,
    )
  }
}
