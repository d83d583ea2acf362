// The one cipher of stored data: AES-256-GCM from WebCrypto, which can also use a key that the platform holds.
import { concatBytes, randomBytes, utf8ToBytes } from '@noble/hashes/utils.js'

export type Bytes = Uint8Array<ArrayBuffer>

export const KEY_BYTES = 32
const NONCE_BYTES = 12
const TAG_BYTES = 16
export const SEAL_OVERHEAD = NONCE_BYTES + TAG_BYTES

/** A key for {@link deriveKey}, which cannot be read back. */
export function importSecret(secret: Uint8Array): Promise<CryptoKey> {
  return crypto.subtle.importKey('raw', secret as Bytes, 'HKDF', false, ['deriveKey'])
}

export function deriveKey(secret: CryptoKey, salt: Uint8Array, purpose: string): Promise<CryptoKey> {
  const hkdf = { name: 'HKDF', hash: 'SHA-256', salt: salt as Bytes, info: utf8ToBytes(`quorate/storage/${purpose}`) }
  return crypto.subtle.deriveKey(hkdf, secret, { name: 'AES-GCM', length: 256 }, false, ['encrypt', 'decrypt'])
}

/** A random nonce, then the ciphertext and its tag. */
export async function seal(key: CryptoKey, plaintext: Uint8Array, bound: Uint8Array): Promise<Bytes> {
  const iv = randomBytes(NONCE_BYTES)
  const gcm = { name: 'AES-GCM', iv, additionalData: bound as Bytes }
  return concatBytes(iv, new Uint8Array(await crypto.subtle.encrypt(gcm, key, plaintext as Bytes)))
}

/** `undefined` unless this key sealed these bytes, bound to the same data. */
export async function unseal(key: CryptoKey, sealed: Uint8Array, bound: Uint8Array): Promise<Bytes | undefined> {
  const gcm = { name: 'AES-GCM', iv: sealed.subarray(0, NONCE_BYTES) as Bytes, additionalData: bound as Bytes }
  try {
    return new Uint8Array(await crypto.subtle.decrypt(gcm, key, sealed.subarray(NONCE_BYTES) as Bytes))
  } catch {
    return undefined
  }
}
