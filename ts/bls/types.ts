import type { JobOptions } from '../engine/jobs.js'
import type { EngineName, EngineOptions } from '../engine/load.js'
import type { Data } from '../input.js'
import type { SuiteOptions } from '../verify/suite.js'

export interface BlsOptions extends SuiteOptions, EngineOptions, Pick<JobOptions, 'signal' | 'workers'> {
  /**
   * Where the share with index i is taken: at the integer i, as in other libraries, or at the (i - 1)th power of a
   * root of unity, which makes large aggregations faster.
   */
  readonly ids?: 'integers' | 'roots'
}

export interface KeyShare {
  /** From 1. */
  readonly index: number
  readonly secretKey: Uint8Array
  readonly publicKey: Uint8Array
}

export interface PartialSignature {
  readonly index: number
  readonly signature: Uint8Array
  /** The signer's public key share. It is used only to find bad partials quickly, and need not be true. */
  readonly publicKey?: Uint8Array | undefined
}

/** Partials without an object each. Signatures and keys lie end to end, in the order of the indexes. */
export interface PackedPartials {
  readonly indexes: Uint32Array
  readonly signatures: Uint8Array
  readonly publicKeys?: Uint8Array | undefined
}

export interface Sharing {
  readonly threshold: number
  /** The number of shares. Only `ids: 'roots'` cannot do without it. */
  readonly size?: number
}

export interface AggregateInput extends Sharing, JobOptions {
  /** The key that the result must verify under. */
  readonly publicKey: Uint8Array
  readonly message: Data
  readonly partials: readonly PartialSignature[] | PackedPartials
}

export interface Aggregate {
  /** Verified under the public key. */
  readonly signature: Uint8Array
  /** The indexes of the bad partials, in the order given. */
  readonly rejected: number[]
}

export interface RecoverPublicKeyInput extends Sharing, JobOptions {
  readonly shares: readonly Pick<KeyShare, 'index' | 'publicKey'>[]
}

/** IETF BLS signatures on BLS12-381. A secret key is 32 big-endian bytes, and points are compressed. */
export interface Bls {
  /** The build in use. */
  readonly engine: EngineName

  randomSecretKey(): Uint8Array
  publicKey(secretKey: Uint8Array): Uint8Array
  /** With a share's key, this makes a partial signature. */
  sign(secretKey: Uint8Array, message: Data): Uint8Array
  /** False too for a key or signature that is malformed, outside the subgroup or infinite. */
  verify(publicKey: Uint8Array, message: Data, signature: Uint8Array): boolean
  provePossession(secretKey: Uint8Array): Uint8Array
  verifyPossession(publicKey: Uint8Array, proof: Uint8Array): boolean

  /** Deals `size` shares of the key, of which any `threshold` sign for it. */
  split(secretKey: Uint8Array, sharing: Required<Sharing>): { publicKey: Uint8Array; shares: KeyShare[] }
  /** Combines partial signatures, going round bad ones. Fails with `NO_QUORUM` if too few are good. */
  aggregate(input: AggregateInput, options?: JobOptions): Promise<Aggregate>
  /** The public key that these public key shares belong to. Shares past the threshold must agree. */
  recoverPublicKey(input: RecoverPublicKeyInput, options?: JobOptions): Promise<Uint8Array>
}
