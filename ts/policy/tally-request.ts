// What a holder's policy is shown of a tally's requests.
import type { RequestBase } from './request.js'

export type TallyScheme = 'elgamal' | 'ring-lwe'

interface TallyItemBase {
  /** The tally's name. */
  readonly tally: string
  readonly keyId: string
  readonly scheme: TallyScheme
}

/** `a` and `b` number earlier values: first the sum in each slot, and then the result of each step. */
export type TallyStep =
  | { readonly step: 'constant'; readonly value: number }
  | { readonly step: 'add' | 'subtract' | 'multiply'; readonly a: number; readonly b: number }
  | { readonly step: 'is-positive'; readonly a: number }

/** What the requester would learn. */
export type TallyQuestion =
  | { readonly reveals: 'sum' }
  | { readonly reveals: 'exceeds'; readonly limits: readonly number[] }
  | { readonly reveals: 'custom'; readonly steps: readonly TallyStep[]; readonly outputs: readonly number[] }

export type TallyQueryItem = TallyItemBase &
  TallyQuestion & {
    /** How many inputs there are, and how many values each has. */
    readonly count: number
    readonly slots: number
    readonly authors: readonly { readonly id: string; readonly count: number }[]
  }

export interface TallyAuthorItem extends TallyItemBase {
  readonly author: string
}

export interface TallyQueryRequest extends RequestBase {
  readonly operation: 'tally'
  readonly items: readonly TallyQueryItem[]
}

/** An enrolled author of a 'ring-lwe' tally could recover its key, if it also saw answers. */
export interface TallyAuthorRequest extends RequestBase {
  readonly operation: 'tally-enrol' | 'tally-revoke'
  readonly items: readonly TallyAuthorItem[]
}

export type TallyRequest = TallyQueryRequest | TallyAuthorRequest
