import { joinBytes, totalLength } from '../bytes.js'
import { QuorateError } from '../error.js'
import { asBytes, asData, asInteger, asOptions, type Data } from '../input.js'

const MAX_ITEMS = 2 ** 22
const MAX_BYTES = 2 ** 29

/** Many items of one length, end to end, so that a million need no million objects. */
export interface Packed {
  readonly bytes: Uint8Array
  readonly length: number
}

export type Items = readonly Data[] | Packed
/** A packed call gives a packed result, and a list a list. */
export type ResultOf<Given extends Items> = Given extends Packed ? Packed : Uint8Array[]

export interface Flat {
  readonly bytes: Uint8Array
  readonly lengths: Uint32Array
  /** Cuts the result up as the items were, given each one's new length. */
  shape(result: Uint8Array, resize: (length: number) => number): Packed | Uint8Array[]
}

export function requireWithinLimits({ count = 0, bytes = 0 }): void {
  if (count > MAX_ITEMS || bytes > MAX_BYTES) {
    throw new QuorateError('LIMIT_EXCEEDED', `One call takes at most ${MAX_ITEMS} items, of 512 MiB in all.`)
  }
}

/** `growth` is what each item gains, which counts towards the limit so that a result can be passed back in. */
export function flatten(items: Items, growth: number): Flat {
  if (Array.isArray(items)) {
    requireWithinLimits({ count: items.length })
    const list = Array.from(items, (item, index) => asData(item, `Item ${index}`))
    requireWithinLimits({ bytes: totalLength(list) + list.length * growth })
    const lengths = Uint32Array.from(list, ({ length }) => length)
    const shape: Flat['shape'] = (result, resize) => {
      let offset = 0
      return Array.from(lengths, (length) => result.slice(offset, (offset += resize(length))))
    }
    return { bytes: joinBytes(list), lengths, shape }
  }
  const packed = asOptions(items as Packed, 'The items, unless they are an array,', ['bytes', 'length'])
  const [bytes, length] = [asBytes(packed.bytes, 'bytes'), asInteger(packed.length, 'length', 1, MAX_BYTES)]
  const count = bytes.length / length
  if (!Number.isInteger(count))
    throw new QuorateError('INVALID_INPUT', `${bytes.length} bytes are not whole items of ${length}.`)
  requireWithinLimits({ count, bytes: bytes.length + count * growth })
  return {
    bytes,
    lengths: new Uint32Array(count).fill(length),
    shape: (result, resize) => ({ bytes: result, length: resize(length) }),
  }
}
