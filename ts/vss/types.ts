import type { KeyShare } from '../bls/types.js'
import type { AbortOptions, Data } from '../input.js'
import type { LongOptions, ProofSystem } from './kzg-types.js'

/** One player's place in one run. All but the index must be the same for everyone. */
export interface Seat {
  /** Names the run. Never use one twice. */
  readonly id: Data
  readonly threshold: number
  readonly size: number
  /** From 1. */
  readonly index: number
  /**
   * The caller's word that all honest players get the same broadcasts, or else stop. Answering a complaint makes a
   * share public, so without this a complaint ends the run, and so does a player that stays silent.
   */
  readonly reliableBroadcast?: boolean
}

/** The same for every player. */
export interface KeyOptions {
  /** 'amt' by default. */
  readonly proofs?: ProofSystem
  /** As in `quorate/bls`: 'G2' by default, which puts public keys in G1. */
  readonly signatureGroup?: 'G1' | 'G2'
}

export interface SharingOptions {
  /** The index of the one player that deals. */
  readonly dealer: number
  /** For the dealer alone: the BLS secret key to share. The default is a random one. */
  readonly secretKey?: Uint8Array | undefined
}

export interface PlayerOptions extends Seat, KeyOptions, Partial<SharingOptions> {}

/** One round's messages. Player i's is at position i - 1, and is undefined or empty if it did not come. */
export type Messages = readonly (Uint8Array | undefined)[]

export interface Outgoing {
  /** For everyone, the sender included. It may be empty. */
  readonly broadcast: Uint8Array
  /** For player i alone, at position i - 1. These are secret. Only a dealer has any, and only in the first round. */
  readonly direct: readonly Uint8Array[]
}

export interface Incoming {
  readonly broadcasts: Messages
  readonly direct?: Messages
}

/** Carries one run, round by round, over links that authenticate both ends and keep `direct` messages private. */
export interface Channel extends Seat {
  /** The players' peer ids, if they have any, for errors. */
  readonly devices?: readonly string[]
  /** Sends this player's messages, and gives everyone's once all have come or the round's time is up. */
  exchange(outgoing: Outgoing, options: AbortOptions): Promise<Incoming>
  /** Called when the run ends, however it does. A failure here is ignored. */
  close?(): void | Promise<void>
}

export type Fault =
  'no-dealing' | 'malformed-dealing' | 'bad-key' | 'bad-degree' | 'too-many-complaints' | 'no-answer' | 'bad-answer'

/** A share that signs through `quorate/bls` with `ids: 'roots'`, and the proof that reconstruction checks. */
export interface ProvenShare extends KeyShare {
  readonly proof: Uint8Array
}

/** All but `share` is the same for every honest player. */
export interface CommitteeKey {
  readonly threshold: number
  readonly size: number
  readonly publicKey: Uint8Array
  readonly share: ProvenShare
  /** Public, and what `reconstruct` checks shares against. */
  readonly record: Uint8Array
  /** The dealers that the key leaves out. */
  readonly disqualified: { readonly index: number; readonly reason: Fault }[]
  /** Who accused whom of a bad or missing share. Either side may be the liar. */
  readonly complaints: { readonly dealer: number; readonly accusers: number[] }[]
  /** The players that did not confirm the dealings, and so may hold no share. */
  readonly unconfirmed: number[]
}

/** The protocol with no I/O. Call the steps in order. One that is aborted can be called again. */
export interface Player {
  deal(options?: LongOptions): Promise<Outgoing>
  /** Takes the first round's messages, and gives this player's complaints. Broadcast them even if it has none. */
  verify(dealings: Incoming, options?: LongOptions): Promise<Uint8Array>
  /** Gives what to broadcast in a third round, or undefined if there is no need of one. */
  answer(complaints: Messages, options?: LongOptions): Promise<Uint8Array | undefined>
  finish(answers?: Messages, options?: LongOptions): Promise<CommitteeKey>
  /** Wipes the player's secrets. A run that ends, well or badly, has done so already. */
  close(): void
}

export interface ReconstructInput {
  readonly record: Uint8Array
  readonly shares: readonly Pick<ProvenShare, 'index' | 'secretKey' | 'proof'>[]
}

export interface ReconstructOptions extends LongOptions {
  /** Checks every proof, even if the first shares give the secret. */
  readonly checkAll?: boolean
}

export interface Reconstruction {
  /** Checked against the public key. */
  readonly secretKey: Uint8Array
  /** The indexes of the bad shares, in rising order. It is empty if no proof had to be checked. */
  readonly rejected: number[]
}
