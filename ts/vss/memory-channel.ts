import { QuorateError } from '../error.js'
import { abortable, asInteger, asOptions } from '../input.js'
import { asCount } from './engine.js'
import type { Channel, Outgoing } from './types.js'

export const MAX_TIMEOUT_MS = 2 ** 30

export interface MemoryChannelOptions {
  readonly threshold: number
  readonly size: number
  /** Milliseconds that a round waits for its next player, before it ends without the rest. Ten minutes by default. */
  readonly timeout?: number
}

interface Round {
  readonly sent: (Outgoing | undefined)[]
  readonly waiting: (() => void)[]
}

/** A channel for each player of one run, all in this process: a perfect broadcast, for tests and simulations. */
export function memoryChannels(options: MemoryChannelOptions): Required<Omit<Channel, 'devices'>>[] {
  const given = asOptions(options, 'options', ['threshold', 'size', 'timeout'])
  const [threshold, size] = [asCount(given.threshold, 'threshold'), asCount(given.size, 'size')]
  const timeout = asInteger(given.timeout ?? 600_000, 'timeout', 1, MAX_TIMEOUT_MS)
  const id = crypto.getRandomValues(new Uint8Array(16))
  const present = new Set(Array.from({ length: size }, (_, at) => at))
  const awaited = new Set<number>()
  let round: Round | undefined
  let timer: ReturnType<typeof setTimeout> | undefined

  function endRound(): void {
    for (const late of awaited) present.delete(late)
    for (const resume of round?.waiting ?? []) resume()
    round = undefined
  }

  function settle(at: number): void {
    if (!round || !awaited.delete(at)) return
    clearTimeout(timer)
    if (awaited.size === 0) endRound()
    else timer = setTimeout(endRound, timeout)
  }

  return Array.from(present, (at) => ({
    id,
    threshold,
    size,
    index: at + 1,
    reliableBroadcast: true,

    async exchange(outgoing, { signal } = {}) {
      if (!present.has(at)) throw new QuorateError('CLOSED', 'The channel is closed, or this player missed a round.')
      if (!round) for (const player of present) awaited.add(player)
      const { sent, waiting } = (round ??= { sent: Array.from({ length: size }), waiting: [] })
      sent[at] ??= outgoing
      const ended = new Promise<void>((resolve) => waiting.push(resolve))
      settle(at)
      await abortable(ended, signal)
      return { broadcasts: sent.map((each) => each?.broadcast), direct: sent.map((each) => each?.direct[at]) }
    },

    close() {
      present.delete(at)
      settle(at)
      // Those that never came would otherwise keep the timer, and the process, alive for nobody.
      if (present.size === awaited.size) clearTimeout(timer)
    },
  }))
}
