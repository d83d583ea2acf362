// Brings the caller's partials or public key shares into the packed form that the engine takes.
import { asArray, asBytes, asInteger, asOptions, invalid, isBytes } from '../input.js'
import type { Suite } from '../verify/suite.js'
import type { AggregateInput, PackedPartials, PartialSignature, RecoverPublicKeyInput } from './types.js'

export const MAX_INDEX = 2 ** 32 - 1

export interface ShareList {
  readonly count: number
  /** The indexes, points and keys of a range. Keys are all zeros where there is none. */
  pack(start: number, end: number): [indexes: Uint32Array, points: Uint8Array, keys: Uint8Array]
}

export function asPartials(partials: AggregateInput['partials'], suite: Suite): ShareList {
  if (typeof partials === 'object' && partials !== null && 'indexes' in partials) return asPacked(partials, suite)
  if (!Array.isArray(partials)) throw invalid('partials', 'an array, or { indexes, signatures }', partials)
  return fromObjects<PartialSignature>(partials, 'partials', suite.signatureLength, suite.publicKeyLength, {
    point: 'signature',
    key: 'publicKey',
  })
}

export function asKeyShares(shares: RecoverPublicKeyInput['shares'], suite: Suite): ShareList {
  return fromObjects(asArray(shares, 'shares'), 'shares', suite.publicKeyLength, 0, { point: 'publicKey' })
}

function fromObjects<Item extends { readonly index: number }>(
  items: readonly Item[],
  what: string,
  pointLength: number,
  keyLength: number,
  fields: { point: keyof Item & string; key?: keyof Item & string },
): ShareList {
  // Bytes of the wrong length are their sender's fault, not the caller's. They stay zeros, which encode no point.
  const place = (packed: Uint8Array, at: number, length: number, bytes: Uint8Array): void => {
    if (bytes.length === length) packed.set(bytes, at * length)
  }
  return {
    count: items.length,
    pack(start, end) {
      const indexes = new Uint32Array(end - start)
      const points = new Uint8Array(indexes.length * pointLength)
      const keys = new Uint8Array(indexes.length * keyLength)
      for (let at = 0; at < indexes.length; at++) {
        const name = `${what}[${start + at}]`
        const item = asOptions(items[start + at], name)
        indexes[at] = asInteger(item.index, `${name}.index`, 1, MAX_INDEX)
        place(points, at, pointLength, asBytes(item[fields.point], `${name}.${fields.point}`))
        const key = fields.key && item[fields.key]
        if (key != null) place(keys, at, keyLength, asBytes(key, `${name}.${fields.key}`))
      }
      return [indexes, points, keys]
    },
  }
}

function asPacked(packed: PackedPartials, { signatureLength, publicKeyLength }: Suite): ShareList {
  const { indexes, publicKeys } = packed
  asOptions(packed, 'partials', ['indexes', 'signatures', 'publicKeys'])
  if (indexes?.[Symbol.toStringTag] !== 'Uint32Array') throw invalid('partials.indexes', 'a Uint32Array', indexes)
  const count = indexes.length
  const signatures = asBytes(packed.signatures, 'partials.signatures', count * signatureLength)
  if (publicKeys != null) asBytes(publicKeys, 'partials.publicKeys', count * publicKeyLength)
  return {
    count,
    pack: (start, end) => [
      indexes.subarray(start, end),
      signatures.subarray(start * signatureLength, end * signatureLength),
      isBytes(publicKeys) ? publicKeys.subarray(start * publicKeyLength, end * publicKeyLength) : new Uint8Array(),
    ],
  }
}
