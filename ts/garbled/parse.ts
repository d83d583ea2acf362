import { yieldIfDue } from '../engine/yield.js'
import {
  type AbortOptions,
  abortable,
  asChoice,
  asOptions,
  type Data,
  invalid,
  isBytes,
  throwIfAborted,
} from '../input.js'
import { isRecord } from '../network/envelope.js'
import { Circuit } from './circuit.js'
import { loadCore } from './engine.js'

const SLICE_LENGTH = 256 * 1024

export interface ParseOptions extends AbortOptions {
  /** Which end of a value its first wire is. The default is 'lsb' for Bristol Fashion and 'msb' for the older format. */
  readonly bitOrder?: 'lsb' | 'msb'
}

/** Text, its UTF-8, or pieces of either, such as a file's read stream. */
export type CircuitSource = Data | AsyncIterable<Data>

/** Reads Bristol Fashion or the older Bristol format. An error names the line at fault. */
export async function parseCircuit(source: CircuitSource, options?: ParseOptions): Promise<Circuit> {
  const { bitOrder, signal } = asOptions(options, 'The options', ['bitOrder', 'signal'])
  throwIfAborted(signal)
  const isMostFirst = bitOrder === undefined ? undefined : asChoice(bitOrder, 'bitOrder', ['lsb', 'msb']) === 'msb'
  return abortable(parse(source, isMostFirst, signal), signal)
}

async function parse(
  source: CircuitSource,
  isMostFirst: boolean | undefined,
  signal: AbortSignal | undefined,
): Promise<Circuit> {
  const parser = new (await loadCore()).Parser(isMostFirst)
  try {
    for await (const text of textOf(source)) {
      parser.push(text)
      await yieldIfDue()
      throwIfAborted(signal)
    }
  } catch (error) {
    parser.free()
    throw error
  }
  return Circuit.compile(parser.finish(), signal)
}

/** The text in slices, as UTF-8 with no byte order mark. */
async function* textOf(source: CircuitSource): AsyncGenerator<Uint8Array> {
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()]
  for await (const piece of isRecord(source) && Symbol.asyncIterator in source ? source : [source]) {
    if (typeof piece !== 'string' && !isBytes(piece))
      throw invalid('The circuit', 'text, bytes or a stream of either', piece)
    for (let start = 0; start < piece.length; start += SLICE_LENGTH) {
      const slice = piece.slice(start, start + SLICE_LENGTH)
      const bytes = typeof slice === 'string' ? encoder.encode(slice) : slice
      yield encoder.encode(decoder.decode(bytes, { stream: true }))
    }
  }
  yield encoder.encode(decoder.decode())
}
