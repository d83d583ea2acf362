import { joinBytes, totalLength } from '../bytes.js'
import type { Bindings, Job as JobHandle, Party as PartyHandle } from '../engine/generated/dise/index.js'
import { runJobs, type Work } from '../engine/jobs.js'
import type { Engine } from '../engine/load.js'
import { QuorateError } from '../error.js'
import { type AbortOptions, asArray, asBytes, asChoice, asData, asInteger, asOptions, type Data } from '../input.js'
import { flatten, type Items, requireWithinLimits, type ResultOf } from './items.js'

export const FUNCTIONS = ['pedersen', 'equality', 'ddh', 'symmetric'] as const
const OPERATIONS = ['encrypt', 'decrypt', 'evaluate'] as const
const OVERHEAD_BYTES = 66
const VALUE_BYTES = 32

/** DiSE's Figures 5, 6, 3 and 7. The last two cannot tell a false answer, which then loses what is encrypted. */
export type Dprf = (typeof FUNCTIONS)[number]
export type Operation = (typeof OPERATIONS)[number]

export interface WorkOptions extends AbortOptions {
  readonly onProgress?: (fraction: number) => void
}

export interface JobOptions extends WorkOptions {
  /** The indexes of the t - 1 other parties that will answer. */
  readonly helpers: readonly number[]
  /** Not stored, and the same for all items. Decrypting needs the same bytes. */
  readonly associatedData?: Data
}

export interface AnswerOptions extends WorkOptions {
  /** The index of the party that your channel authenticated. */
  readonly from: number
  /** What you have agreed to. A request for anything else is refused. */
  readonly operation: Operation
}

export interface Answer {
  readonly index: number
  readonly bytes: Uint8Array
}

export interface Job<Result> {
  /** Goes to each helper, over a private and authenticated channel. */
  readonly request: Uint8Array
  finish(answers: readonly Answer[], options?: WorkOptions): Promise<Result>
}

function run(engine: Engine<Bindings>, work: Work, { signal, onProgress }: WorkOptions): Promise<Uint8Array> {
  return runJobs(engine, work, { signal, onProgress, workers: 0 })
}

/** One party's share, in the wasm's memory. */
export class Party {
  readonly dprf: Dprf
  readonly threshold: number
  readonly size: number
  readonly index: number
  readonly #engine: Engine<Bindings>
  #handle: PartyHandle | undefined

  /** @internal */
  constructor(engine: Engine<Bindings>, share: Uint8Array) {
    this.#engine = engine
    this.#handle = new engine.exports.Party(asBytes(share, 'A share'))
    const [dprf, threshold, size, index] = this.#handle.seat()
    ;[this.dprf, this.threshold, this.size, this.index] = [FUNCTIONS[dprf], threshold, size, index]
  }

  encrypt<Given extends Items>(messages: Given, options: JobOptions): Promise<Job<ResultOf<Given>>> {
    return this.#start('encrypt', messages, options, (length) => length + OVERHEAD_BYTES)
  }

  decrypt<Given extends Items>(ciphertexts: Given, options: JobOptions): Promise<Job<ResultOf<Given>>> {
    return this.#start('decrypt', ciphertexts, options, (length) => length - OVERHEAD_BYTES)
  }

  /** The bare function: 32 pseudorandom bytes for each input, the same from every quorum. */
  evaluate<Given extends Items>(
    inputs: Given,
    options: Omit<JobOptions, 'associatedData'>,
  ): Promise<Job<ResultOf<Given>>> {
    return this.#start('evaluate', inputs, options, () => VALUE_BYTES)
  }

  async answer(request: Uint8Array, options: AnswerOptions): Promise<Answer> {
    const { from, operation, ...work } = asOptions(options, 'The options', [
      'from',
      'operation',
      'signal',
      'onProgress',
    ])
    const agreed = OPERATIONS.indexOf(asChoice(operation, 'operation', OPERATIONS))
    requireWithinLimits({ bytes: asBytes(request, 'A request').length })
    const answering = this.#open.answer(request, asInteger(from, 'from', 1, this.size), agreed)
    return { index: this.index, bytes: await run(this.#engine, answering, work) }
  }

  /** Wipes the share, once no job needs it. */
  close(): void {
    this.#handle?.free()
    this.#handle = undefined
  }

  get #open(): PartyHandle {
    if (this.#handle === undefined) throw new QuorateError('CLOSED', 'This party has been closed.')
    return this.#handle
  }

  async #start<Result>(
    operation: Operation,
    items: Items,
    options: JobOptions,
    resize: (length: number) => number,
  ): Promise<Job<Result>> {
    const known = [
      'helpers',
      'signal',
      'onProgress',
      ...(operation === 'evaluate' ? [] : (['associatedData'] as const)),
    ] as const
    const { helpers, associatedData = '', ...work } = asOptions(options, 'The options', known)
    const indexes = Uint8Array.from(asArray(helpers as number[], 'helpers'), (index) =>
      asInteger(index, 'A helper', 1, this.size),
    )
    const [flat, associated] = [
      flatten(items, operation === 'encrypt' ? OVERHEAD_BYTES : 0),
      asData(associatedData, 'associatedData'),
    ]
    requireWithinLimits({ bytes: associated.length })
    let job: JobHandle | undefined = this.#engine.exports.Job.empty()
    const starting = job.start(this.#open, OPERATIONS.indexOf(operation), indexes, associated, flat.bytes, flat.lengths)
    return {
      request: await run(this.#engine, starting, work),
      finish: async (answers, given) => {
        if (job === undefined) throw new QuorateError('CLOSED', 'This job has been finished.')
        const result = await this.#finish(job, answers, asOptions(given, 'The options', ['signal', 'onProgress']))
        job?.free()
        job = undefined
        return flat.shape(result, resize) as Result
      },
    }
  }

  #finish(job: JobHandle, answers: readonly Answer[], options: WorkOptions): Promise<Uint8Array> {
    const indexes = Uint8Array.from(asArray(answers, 'The answers'), (answer) =>
      asInteger(answer?.index, "An answer's index", 1, this.size),
    )
    const parts = answers.map(({ bytes }) => asBytes(bytes, "An answer's bytes"))
    const lengths = Uint32Array.from(parts, ({ length }) => length)
    requireWithinLimits({ bytes: totalLength(parts) })
    const bytes = parts.length === 1 ? parts[0] : joinBytes(parts)
    return run(this.#engine, job.finish(indexes, bytes, lengths), options)
  }
}
