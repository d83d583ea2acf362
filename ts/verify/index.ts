import { bls12_381 } from '@noble/curves/bls12-381.js'

import { asBytes, asOptions, type Data } from '../input.js'
import { asMessage, asSuite, type Suite, type SuiteOptions } from './suite.js'

export { QuorateError } from '../error.js'
export type { SuiteOptions as VerifyOptions }

/**
 * Checks an IETF BLS signature, with no WebAssembly. A key or signature that is malformed, outside
 * the subgroup or infinite gives `false`. Only an argument of the wrong type throws.
 */
export function verify(publicKey: Uint8Array, message: Data, signature: Uint8Array, options?: SuiteOptions): boolean {
  const suite = asSuite(asOptions(options, 'options', ['signatureGroup', 'suite']))
  const key = asBytes(publicKey, 'publicKey')
  const data = asMessage(message)
  const point = asBytes(signature, 'signature')
  // noble would also take an uncompressed key, and throws at other lengths.
  if (key.length !== suite.publicKeyLength || point.length !== suite.signatureLength) return false

  const { shortSignatures: short, longSignatures: long } = bls12_381
  return suite.signatureGroup === 'G1'
    ? short.verify(point, short.hash(data, tag(suite)), key)
    : long.verify(point, long.hash(data, tag(suite)), key)
}

function tag({ signatureGroup, suite }: Suite): string {
  return `BLS_SIG_BLS12381${signatureGroup}_XMD:SHA-256_SSWU_RO_${suite === 'pop' ? 'POP' : 'NUL'}_`
}
