// A random beacon in the format of drand's quicknet. Each round's signature is unique, so no signer can steer it.
import { createHash } from 'node:crypto'

import { bls12_381 } from '@noble/curves/bls12-381.js'

export const SUITE = { signatureGroup: 'G1', suite: 'basic', ids: 'roots' }

const sha256 = (bytes) => createHash('sha256').update(bytes).digest()

function messageOf(round) {
  const number = Buffer.alloc(8)
  number.writeBigUInt64BE(BigInt(round))
  return sha256(number)
}

/** What one player publishes when a round is due. */
export function signRound(bls, { share }, round) {
  return { index: share.index, publicKey: share.publicKey, signature: bls.sign(share.secretKey, messageOf(round)) }
}

/** Anyone can do this, with a threshold of good partials. */
export async function combineRound(bls, { threshold, size, publicKey }, round, partials) {
  const { signature } = await bls.aggregate({ threshold, size, publicKey, message: messageOf(round), partials })
  return { round, signature, randomness: sha256(signature) }
}

/** What a consumer runs. It needs the public key, and nothing of Quorate's. */
export function verifyRound(publicKey, { round, signature, randomness }) {
  const { hash, verify } = bls12_381.shortSignatures
  return verify(signature, hash(messageOf(round)), publicKey) && sha256(signature).equals(randomness)
}
