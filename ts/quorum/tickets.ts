import type { TicketBooth } from '../engine/generated/device/index.js'
import { pack } from '../network/envelope.js'
import type { Link } from '../network/link.js'
import type { Core } from './core.js'
import { ANSWER_TOPIC, type AnswerHead } from './wire.js'

export function clocks(): [wall: number, monotonic: number] {
  return [Date.now(), performance.now()]
}

/** Keeps each connected device supplied with a live ticket, which its encrypt requests must name. */
export class TicketIssuer {
  readonly #link: Link
  readonly #booths = new Map<string, TicketBooth>()
  readonly #timer: ReturnType<typeof setInterval>

  constructor(core: Core, link: Link, renewAfter: number) {
    this.#link = link
    link.onConnect((device) => {
      const booth = new core.exports.TicketBooth()
      this.#booths.set(device, booth)
      this.#issue(device, booth)
    })
    link.onDisconnect((device) => {
      this.#booths.get(device)?.free()
      this.#booths.delete(device)
    })
    this.#timer = setInterval(() => {
      for (const [device, booth] of this.#booths) this.#issue(device, booth)
    }, renewAfter)
  }

  boothOf(device: string): TicketBooth | undefined {
    return this.#booths.get(device)
  }

  /** A ticket dies early when this machine sleeps or its clock is set. */
  replaceIfDead(device: string): void {
    const booth = this.#booths.get(device)
    if (booth?.hasLiveTicket(...clocks()) === false) this.#issue(device, booth)
  }

  close(): void {
    clearInterval(this.#timer)
  }

  #issue(device: string, booth: TicketBooth): void {
    this.#link.send(device, ANSWER_TOPIC, pack({ type: 'ticket' } satisfies AnswerHead, booth.issue(...clocks())))
  }
}
