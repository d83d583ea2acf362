import type { Bindings, Builder as BuilderHandle, Compiler } from '../engine/generated/garbled/index.js'
import { QuorateError } from '../error.js'
import { type AbortOptions, asFunction, asInteger, asOptions, invalid, throwIfAborted } from '../input.js'
import { Circuit } from './circuit.js'
import { loadCore } from './engine.js'
import { type Value, valueBytes } from './values.js'

/** An unsigned integer inside a circuit that is being built. */
export interface Word {
  /** In bits. */
  readonly width: number
}

/** A word, or a constant that takes the width of the word beside it. */
export type Operand = Word | number | bigint

function join(words: readonly Uint32Array[]): [wires: Uint32Array, widths: Uint32Array] {
  const wires = new Uint32Array(words.reduce((sum, { length }) => sum + length, 0))
  words.reduce((start, word) => (wires.set(word, start), start + word.length), 0)
  return [wires, Uint32Array.from(words, ({ length }) => length)]
}

/** Adds gates to a circuit. Arithmetic is unsigned and wraps around, and a comparison gives a word of one bit. */
export class CircuitBuilder {
  readonly #core: Bindings
  #handle: BuilderHandle | undefined
  /** Least significant first. Wire 0 is the constant false. */
  readonly #wires = new WeakMap<Word, Uint32Array>()

  private constructor(core: Bindings) {
    this.#core = core
    this.#handle = new core.Builder()
  }

  /** @internal */
  static run(core: Bindings, describe: (builder: CircuitBuilder) => Word | readonly Word[]): Compiler {
    const builder = new CircuitBuilder(core)
    try {
      const outputs = [describe(builder)].flat().map((word) => builder.#wiresOf(word, 'Each output'))
      const handle = builder.#open()
      builder.#handle = undefined
      return handle.finish(...join(outputs))
    } finally {
      builder.#handle?.free()
      builder.#handle = undefined
    }
  }

  /** The next input. They are numbered from 0, in the order of these calls. */
  input(width: number): Word {
    return this.#word(this.#open().input(this.#width(width)))
  }

  /** A value that is part of the circuit, and so public. */
  constant(value: Value, width: number): Word {
    return this.#word(this.#core.Builder.constant(valueBytes(value, this.#width(width), 'The constant'), width))
  }

  not(word: Word): Word {
    return this.#apply('not', word)
  }

  xor(left: Operand, right: Operand): Word {
    return this.#apply('xor', ...this.#pair(left, right))
  }

  and(left: Operand, right: Operand): Word {
    return this.#apply('and', ...this.#pair(left, right))
  }

  or(left: Operand, right: Operand): Word {
    return this.#apply('or', ...this.#pair(left, right))
  }

  add(left: Operand, right: Operand): Word {
    return this.#apply('add', ...this.#pair(left, right))
  }

  subtract(left: Operand, right: Operand): Word {
    return this.#apply('subtract', ...this.#pair(left, right))
  }

  multiply(left: Operand, right: Operand): Word {
    return this.#apply('multiply', ...this.#pair(left, right))
  }

  equal(left: Operand, right: Operand): Word {
    return this.#apply('equal', ...this.#pair(left, right))
  }

  lessThan(left: Operand, right: Operand): Word {
    return this.#apply('lessThan', ...this.#pair(left, right))
  }

  greaterThan(left: Operand, right: Operand): Word {
    return this.lessThan(right, left)
  }

  select(condition: Word, ifTrue: Operand, ifFalse: Operand): Word {
    const { length } = this.#wiresOf(condition, 'The condition')
    if (length !== 1) throw new QuorateError('INVALID_INPUT', `A condition has one bit, not ${length}.`)
    return this.#apply('select', condition, ...this.#pair(ifTrue, ifFalse))
  }

  min(left: Operand, right: Operand): Word {
    return this.select(this.lessThan(left, right), left, right)
  }

  max(left: Operand, right: Operand): Word {
    return this.select(this.lessThan(left, right), right, left)
  }

  /** The bits from `start` up to but not including `end`, where bit 0 is the least significant. */
  slice(word: Word, start: number, end?: number): Word {
    const wires = this.#wiresOf(word)
    asInteger(start, 'start', 0, wires.length - 1)
    return this.#word(wires.subarray(start, asInteger(end ?? wires.length, 'end', start + 1, wires.length)))
  }

  /** Joins words as bytes are joined: the first is the most significant. */
  concat(...words: Word[]): Word {
    const parts = words.map((word) => this.#wiresOf(word)).reverse()
    this.#width(parts.reduce((sum, { length }) => sum + length, 0))
    return this.#word(join(parts)[0])
  }

  /** Adds zeros at the top, or drops bits from it. */
  resize(word: Word, width: number): Word {
    const wires = this.#wiresOf(word)
    return this.#word(new Uint32Array(this.#width(width)).map((_, bit) => wires[bit] ?? 0))
  }

  shiftLeft(word: Word, bits: number): Word {
    const wires = this.#wiresOf(word)
    asInteger(bits, 'bits', 0, wires.length)
    return this.#word(wires.map((_, bit) => wires[bit - bits] ?? 0))
  }

  shiftRight(word: Word, bits: number): Word {
    const wires = this.#wiresOf(word)
    asInteger(bits, 'bits', 0, wires.length)
    return this.#word(wires.map((_, bit) => wires[bit + bits] ?? 0))
  }

  /** Encrypts one block of 128 bits, under a key of 128 or 256. */
  aes(key: Word, block: Word): Word {
    return this.#apply('aes', key, block)
  }

  /** The digest of a message of whole bytes. */
  sha256(message: Word): Word {
    return this.#apply('sha256', message)
  }

  /** SHA-256's compression function: the next state of 256 bits, after a block of 512. */
  sha256Compress(block: Word, state: Word): Word {
    return this.#apply('sha256Compress', block, state)
  }

  #open(): BuilderHandle {
    if (this.#handle === undefined)
      throw new QuorateError('CLOSED', 'A builder serves only until its function returns.')
    return this.#handle
  }

  #width(width: number): number {
    return asInteger(width, "A word's width", 1, this.#core.maxBits())
  }

  #word(wires: Uint32Array): Word {
    const word = Object.freeze({ width: wires.length })
    this.#wires.set(word, wires)
    return word
  }

  #wiresOf(word: Word, what = 'An operand'): Uint32Array {
    const wires = this.#wires.get(word)
    if (wires === undefined) throw invalid(what, 'a word of this circuit', word)
    return wires
  }

  #pair(left: Operand, right: Operand): [Word, Word] {
    const { length } = this.#wiresOf((typeof left === 'object' ? left : right) as Word, 'At least one operand')
    const asWord = (operand: Operand): Word =>
      typeof operand === 'number' || typeof operand === 'bigint' ? this.constant(operand, length) : operand
    return [asWord(left), asWord(right)]
  }

  #apply(operation: string, ...operands: Word[]): Word {
    return this.#word(this.#open().apply(operation, ...join(operands.map((word) => this.#wiresOf(word)))))
  }
}

/** `describe` declares the inputs, and returns the output or outputs. It must not be async. */
export async function buildCircuit(
  describe: (builder: CircuitBuilder) => Word | readonly Word[],
  options?: AbortOptions,
): Promise<Circuit> {
  const { signal } = asOptions(options, 'The options', ['signal'])
  asFunction(describe, "buildCircuit's argument")
  throwIfAborted(signal)
  return Circuit.compile(CircuitBuilder.run(await loadCore(), describe), signal)
}

/** Input 0 is the key, and input 1 a block of 16 bytes. The output is its encryption. */
export function aesCircuit(keyBits: 128 | 256 = 128, options?: AbortOptions): Promise<Circuit> {
  return buildCircuit((builder) => builder.aes(builder.input(keyBits), builder.input(128)), options)
}

/** The one input is a message of exactly this many bytes. The output is its digest. */
export function sha256Circuit(messageBytes: number, options?: AbortOptions): Promise<Circuit> {
  return buildCircuit((builder) => {
    return builder.sha256(builder.input(8 * asInteger(messageBytes, 'messageBytes', 1, 2048)))
  }, options)
}
