import { createCipheriv, createHash, pbkdf2Sync, scryptSync } from 'node:crypto'

import { bls12_381 } from '@noble/curves/bls12-381.js'

export const hex = (bytes) => Buffer.from(bytes).toString('hex')
export const publicKeyOf = (secretKey) => bls12_381.longSignatures.getPublicKey(secretKey).toBytes()

export const secretKey = Buffer.alloc(32, 7)

/** A cheap keystore, made with Node's own primitives. */
export function keystoreOf(kdf, password = 'secret') {
  const [salt, iv] = [Buffer.alloc(32, 1), Buffer.alloc(16, 0xff)]
  const key =
    kdf === 'scrypt'
      ? scryptSync(password, salt, 64, { N: 16, r: 2, p: 3 })
      : pbkdf2Sync(password, salt, 9, 64, 'sha256')
  const params = kdf === 'scrypt' ? { n: 16, r: 2, p: 3 } : { c: 9, prf: 'hmac-sha256' }
  const message = createCipheriv('aes-128-ctr', key.subarray(0, 16), iv).update(secretKey)
  const checksum = createHash('sha256').update(key.subarray(16, 32)).update(message).digest('hex')
  return {
    version: 4,
    pubkey: hex(publicKeyOf(secretKey)),
    crypto: {
      kdf: { function: kdf, params: { ...params, dklen: 64, salt: hex(salt) } },
      checksum: { function: 'sha256', message: checksum },
      cipher: { function: 'aes-128-ctr', params: { iv: hex(iv) }, message: hex(message) },
    },
  }
}
