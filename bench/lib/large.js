// Inputs and instruments for large aggregations.
import { bls12_381 } from '@noble/curves/bls12-381.js'
import { bytesToNumberBE, equalBytes, numberToBytesBE } from '@noble/curves/utils.js'

import { randomBytes, randomSubset } from './random.js'

const { Fr } = bls12_381.fields
const DISTINCT = 4096

/**
 * Gives, for any threshold 2^k from 2^12 up, packed partials by random signers out of 2^(k+1) - 1, with roots as ids.
 *
 * Signing a million times would take far longer than aggregating. So the polynomial is s + b x^d, with d such that it
 * takes 4096 values. Aggregation cannot tell: it decodes and weighs every partial by itself.
 */
export function largeAggregations(bls) {
  const [secretKey, message] = [bls.randomSecretKey(), randomBytes(32)]
  const root = Fr.pow(7n, (Fr.ORDER - 1n) / BigInt(DISTINCT))
  let term = bytesToNumberBE(bls.randomSecretKey())
  const values = Array.from({ length: DISTINCT }, () => {
    const share = Fr.add(bytesToNumberBE(secretKey), term)
    term = Fr.mul(term, root)
    return bls.sign(numberToBytesBE(share, 32), message)
  })
  const expected = bls.sign(secretKey, message)

  /** The time in milliseconds of one fresh, checked aggregation, and the longest wait that it caused a timer. */
  return async (threshold, workers) => {
    const size = 2 * threshold - 1
    const indexes = randomSubset(
      new Uint32Array(size).map((_, at) => at + 1),
      threshold,
    )
    const signatures = new Uint8Array(threshold * expected.length)
    indexes.forEach((index, at) => signatures.set(values[(index - 1) % DISTINCT], at * expected.length))
    const input = { threshold, size, publicKey: bls.publicKey(secretKey), message, partials: { indexes, signatures } }
    const { output, ...times } = await watch(() => bls.aggregate(input, { workers }))
    if (!equalBytes(output.signature, expected)) throw new Error('A large aggregation is wrong.')
    return times
  }
}

export async function watch(call) {
  const start = performance.now()
  let [last, stallMs] = [start, 0]
  const tick = () => {
    stallMs = Math.max(stallMs, performance.now() - last)
    last = performance.now()
  }
  const timer = setInterval(tick, 1)
  try {
    const output = await call()
    tick()
    return { output, ms: last - start, stallMs }
  } finally {
    clearInterval(timer)
  }
}
