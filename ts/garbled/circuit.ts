import { bytesToHex } from '@noble/hashes/utils.js'
import type { Circuit as CircuitHandle, Compiler } from '../engine/generated/garbled/index.js'
import { yieldIfDue } from '../engine/yield.js'
import { QuorateError } from '../error.js'
import { asArray, invalid, throwIfAborted } from '../input.js'
import { isRecord } from '../network/envelope.js'
import { unpackValues, type Value, valueBytes, withPacked } from './values.js'

/** A Boolean circuit, ready to be garbled any number of times. */
export class Circuit {
  /** 64 hex digits that name its gates, whatever the file's spacing or wire numbers. */
  readonly hash: string
  /** The width in bits of each input. */
  readonly inputs: readonly number[]
  readonly outputs: readonly number[]
  /** The gates that some output depends on. */
  readonly gates: number
  /** Each costs 32 bytes of traffic. The other gates cost none. */
  readonly andGates: number
  #handle: CircuitHandle | undefined

  private constructor(handle: CircuitHandle) {
    this.#handle = handle
    this.hash = bytesToHex(handle.hash())
    this.inputs = Object.freeze([...handle.inputs()])
    this.outputs = Object.freeze([...handle.outputs()])
    this.gates = handle.gates()
    this.andGates = handle.andGates()
  }

  /** @internal Consumes the compiler. */
  static async compile(compiler: Compiler, signal: AbortSignal | undefined): Promise<Circuit> {
    try {
      while (compiler.advance()) {
        await yieldIfDue()
        throwIfAborted(signal)
      }
    } catch (error) {
      compiler.free()
      throw error
    }
    return new Circuit(compiler.finish())
  }

  /** @internal */
  static handleOf(circuit: unknown): CircuitHandle {
    if (!(isRecord(circuit) && #handle in circuit)) {
      throw invalid('circuit', 'what parseCircuit or buildCircuit resolves to', circuit)
    }
    if (circuit.#handle === undefined) throw new QuorateError('CLOSED', 'This circuit has been closed.')
    return circuit.#handle
  }

  /** Computes the outputs from all the inputs, on this device alone. It is for testing a circuit. */
  evaluate(inputs: readonly Value[]): Uint8Array[] {
    if (asArray(inputs, 'The inputs').length !== this.inputs.length) {
      throw new QuorateError('INVALID_INPUT', `The circuit takes ${this.inputs.length} inputs, not ${inputs.length}.`)
    }
    const values = this.inputs.map((width, at) => valueBytes(inputs[at], width, `Input ${at}`))
    const outputs = withPacked(values, (bytes, lengths) => Circuit.handleOf(this).evaluate(bytes, lengths))
    return unpackValues(outputs, this.outputs) as Uint8Array[]
  }

  /** The same function in Bristol Fashion. It has a few more gates, and so another hash. */
  toBristol(): string {
    return Circuit.handleOf(this).toBristol()
  }

  /** Frees its memory without waiting for garbage collection. Computations under way go on. */
  close(): void {
    this.#handle?.free()
    this.#handle = undefined
  }
}
