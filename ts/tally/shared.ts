import { QuorateError } from '../error.js'
import { asInteger, invalid } from '../input.js'
import type { TallyStep } from '../policy/tally-request.js'

/** In the order in which the module numbers them. */
const STEPS = ['constant', 'add', 'subtract', 'multiply', 'is-positive'] as const
const MAX_STEPS = 2 ** 15
const LARGEST = 2 ** 50 - 1

/** A computation as it is written down: three numbers for each step. */
class Tape {
  readonly numbers: number[] = []
  readonly #slots: number

  constructor(slots: number) {
    this.#slots = slots
  }

  /** Gives the number of the step's result. */
  write(step: (typeof STEPS)[number], a: number, b = 0): number {
    const earlier = this.numbers.length / 3
    if (earlier === MAX_STEPS) throw new QuorateError('LIMIT_EXCEEDED', `A computation has at most ${MAX_STEPS} steps.`)
    this.numbers.push(STEPS.indexOf(step), a, b)
    return this.#slots + earlier
  }
}

/** An integer that the holders share and nobody knows. Comparisons give 1 or 0. */
export class Shared {
  readonly #tape: Tape
  readonly #value: number
  readonly #isBit: boolean

  private constructor(tape: Tape, value: number, isBit = false) {
    this.#tape = tape
    this.#value = value
    this.#isBit = isBit
  }

  /** @internal Writes down what `describe` does with the sums. */
  static record(slots: number, describe: (sums: Shared[]) => unknown): Recording {
    const tape = new Tape(slots)
    const returned = describe(Array.from({ length: slots }, (_, slot) => new Shared(tape, slot)))
    const isList = Array.isArray(returned)
    const outputs = Uint32Array.from(isList ? returned : [returned], (result: unknown) => {
      if (result instanceof Shared && result.#tape === tape) return result.#value
      throw invalid("A computation's result", 'one of its shared values, or an array of them', result)
    })
    return { numbers: Float64Array.from(tape.numbers), outputs, isList }
  }

  plus(other: Shared | number): Shared {
    return this.#step('add', other)
  }

  minus(other: Shared | number): Shared {
    return this.#step('subtract', other)
  }

  times(other: Shared | number): Shared {
    return this.#step('multiply', other)
  }

  greaterThan(other: Shared | number): Shared {
    return new Shared(this.#tape, this.#tape.write('is-positive', this.minus(other).#value), true)
  }

  lessThan(other: Shared | number): Shared {
    return this.#operand(other).greaterThan(this)
  }

  atLeast(other: Shared | number): Shared {
    return this.lessThan(other).not()
  }

  atMost(other: Shared | number): Shared {
    return this.greaterThan(other).not()
  }

  equals(other: Shared | number): Shared {
    return this.atLeast(other).and(this.atMost(other))
  }

  and(other: Shared): Shared {
    return this.#bit().#step('multiply', this.#operand(other).#bit(), true)
  }

  or(other: Shared): Shared {
    return this.not().and(this.#operand(other).not()).not()
  }

  not(): Shared {
    return this.#operand(1).#step('subtract', this.#bit(), true)
  }

  /** So that `sum > 5` fails, where it would otherwise be false. */
  valueOf(): never {
    throw new QuorateError('INVALID_INPUT', 'A shared value has no number here. Use its methods, such as greaterThan.')
  }

  #bit(): this {
    if (this.#isBit) return this
    throw new QuorateError('INVALID_INPUT', 'and, or and not take the results of comparisons.')
  }

  #step(step: 'add' | 'subtract' | 'multiply', other: Shared | number, isBit = false): Shared {
    return new Shared(this.#tape, this.#tape.write(step, this.#value, this.#operand(other).#value), isBit)
  }

  #operand(other: Shared | number): Shared {
    if (!(other instanceof Shared)) {
      return new Shared(this.#tape, this.#tape.write('constant', asInteger(other, 'A constant', -LARGEST, LARGEST)))
    }
    if (other.#tape === this.#tape) return other
    throw new QuorateError('INVALID_INPUT', 'A shared value belongs to the one computation that it came from.')
  }
}

/** @internal */
export interface Recording {
  readonly numbers: Float64Array
  readonly outputs: Uint32Array
  readonly isList: boolean
}

/** @internal */
export function stepsFrom(numbers: Float64Array): TallyStep[] {
  return Array.from({ length: numbers.length / 3 }, (_, index) => {
    const [kind, a, b] = numbers.subarray(3 * index, 3 * index + 3)
    const step = STEPS[kind]
    return step === 'constant' ? { step, value: a } : step === 'is-positive' ? { step, a } : { step, a, b }
  })
}
