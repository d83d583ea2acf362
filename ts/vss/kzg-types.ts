import type { JobOptions } from '../engine/jobs.js'
import type { EngineName, EngineOptions } from '../engine/load.js'

export type LongOptions = Pick<JobOptions, 'signal' | 'onProgress'>

/** Scalars of 32 big-endian bytes each, below the group order: a list of them, or all of them end to end. */
export type Scalars = readonly Uint8Array[] | Uint8Array

/** `amt` makes all n proofs in O(n log t), at log t points each. `kzg` takes O(n t), at one point each. */
export type ProofSystem = 'amt' | 'kzg'

/** Ethereum's `trusted_setup.json`, parsed. Points are compressed, in hex. */
export interface SetupJson {
  readonly g1_monomial: readonly string[]
  readonly g2_monomial: readonly string[]
  readonly g1_lagrange?: readonly string[]
}

export interface LoadKzgOptions extends EngineOptions, LongOptions {
  /**
   * Accepts a JSON setup other than Ethereum's, if its points are powers of one trapdoor. Whoever knows that
   * trapdoor can forge any proof, and nothing in the file shows that nobody does.
   */
  readonly allowUnknownSetup?: boolean
}

export interface Opening {
  /** From 1. The point is the (index - 1)th power of a root of unity, as `quorate/bls` has it for `ids: 'roots'`. */
  readonly index: number
  readonly value: Uint8Array
  readonly proof: Uint8Array
}

/**
 * KZG commitments under one set of parameters. A polynomial is its coefficients, constant term first. Time does not
 * depend on them, except where a call says so. A check throws on malformed input, and otherwise gives its verdict.
 */
export interface Kzg {
  /** The build in use. */
  readonly engine: EngineName
  readonly source: 'ethereum' | 'ceremony' | 'unknown'
  /** A hash of the parameters. All the players of a run must have the same. */
  readonly digest: Uint8Array
  /** For a ceremony's parameters, the receipt of each contribution. */
  readonly receipts: readonly Uint8Array[]
  /** The most coefficients of a polynomial, and so the highest threshold, under each proof system. */
  readonly maxThreshold: Readonly<Record<ProofSystem, number>>
  /** The most points of a batch proof. */
  readonly maxBatch: number

  /** `variableTime` is about twice as fast, and only for a polynomial that is public. */
  commit(coefficients: Scalars, options?: LongOptions & { readonly variableTime?: boolean }): Promise<Uint8Array>
  /** EIP-4844's commitment to a blob of 4096 values. Blobs are public, so this takes variable time. */
  commitBlob(blob: Uint8Array, options?: LongOptions): Promise<Uint8Array>

  open(coefficients: Scalars, z: Uint8Array, options?: LongOptions): Promise<{ y: Uint8Array; proof: Uint8Array }>
  verify(claim: { commitment: Uint8Array; z: Uint8Array; y: Uint8Array; proof: Uint8Array }): boolean

  /** One proof of 48 bytes for the values at several distinct points. */
  openBatch(
    coefficients: Scalars,
    points: Scalars,
    options?: LongOptions,
  ): Promise<{ values: Uint8Array[]; proof: Uint8Array }>
  verifyBatch(claim: { commitment: Uint8Array; points: Scalars; values: Scalars; proof: Uint8Array }): boolean

  /** The values for indexes 1 to `size`, each with its own proof. `proofs` is 'amt' by default. */
  openAtRoots(
    coefficients: Scalars,
    options: LongOptions & { readonly size: number; readonly proofs?: ProofSystem },
  ): Promise<Opening[]>
  /** Checks any number of openings together. `rejected` has the indexes of the false ones, in rising order. */
  verifyAtRoots(
    claims: { commitment: Uint8Array; size: number; openings: readonly Opening[] },
    options?: LongOptions,
  ): Promise<{ rejected: number[] }>

  /** Adds two commitments, or two proofs for one point, giving that of the polynomials' sum. */
  add(first: Uint8Array, second: Uint8Array): Uint8Array
}
