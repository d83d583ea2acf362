import { abortable } from '../input.js'
import { isAutomaticRefusal } from '../quorum/requester.js'
import type { CallOptions } from './call-options.js'
import type { Report } from './decrypt.js'

const MAX_CALLS = 4096
/** A larger message goes alone, so that small ones do not wait for it. */
const MAX_SHARED_BYTES = 64 * 1024

export type RunAll<Item> = (items: readonly Item[], options: CallOptions, report: Report) => Promise<void>

interface Waiting<Item> {
  readonly item: Item
  readonly options: CallOptions
  resolve(value: Uint8Array): void
  reject(reason: unknown): void
}

/** Puts calls that are made at the same time into one request, which shares a round trip and a proof. */
export class Coalescer<Item extends { readonly bytes: Uint8Array }> {
  readonly #gathering = new Map<string, Waiting<Item>[]>()

  /** Calls share a request only if they have the same `kind`, and then any one's `run` serves. */
  call(kind: string, item: Item, options: CallOptions, run: RunAll<Item>): Promise<Uint8Array> {
    const result = new Promise<Uint8Array>((resolve, reject) => {
      const call = { item, options, resolve, reject }
      if (options.requestId !== undefined || options.onProgress !== undefined || item.bytes.length > MAX_SHARED_BYTES) {
        return void runTogether([call], run)
      }
      const name = JSON.stringify([kind, options.timeout, options.context])
      const others = this.#gathering.get(name)
      if (others !== undefined && others.length < MAX_CALLS) return void others.push(call)
      const calls = [call]
      this.#gathering.set(name, calls)
      queueMicrotask(() => {
        if (this.#gathering.get(name) === calls) this.#gathering.delete(name)
        void runTogether(calls, run)
      })
    })
    return abortable(result, options.signal)
  }
}

/** A signal that aborts once every call's has, and a function that stops listening to those. */
function whenAllAbort(calls: readonly Waiting<unknown>[]): [AbortSignal | undefined, () => void] {
  const signals = [...new Set(calls.map(({ options }) => options.signal))]
  if (signals.length === 1) return [signals[0], () => undefined]
  if (signals.includes(undefined)) return [undefined, () => undefined]
  const all = new AbortController()
  const check = (): void => {
    if (signals.every((signal) => signal?.aborted)) all.abort()
  }
  for (const signal of signals) signal?.addEventListener('abort', check)
  check()
  return [all.signal, () => signals.forEach((signal) => signal?.removeEventListener('abort', check))]
}

async function runTogether<Item>(calls: readonly Waiting<Item>[], run: RunAll<Item>): Promise<void> {
  const unsettled = new Set(calls)
  const [signal, stopListening] = whenAllAbort(calls)
  try {
    await run(
      calls.map(({ item }) => item),
      { ...calls[0].options, signal },
      (index, outcome) => {
        unsettled.delete(calls[index])
        if (outcome.status === 'fulfilled') calls[index].resolve(outcome.value)
        else calls[index].reject(outcome.reason)
      },
    )
  } catch (error) {
    // A policy refuses a request as a whole. A call must not fail for its neighbour's label.
    const askAlone = unsettled.size > 1 && isAutomaticRefusal(error)
    for (const call of unsettled) {
      if (askAlone) void runTogether([call], run)
      else call.reject(error)
    }
  } finally {
    stopListening()
  }
}
