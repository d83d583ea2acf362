import type { ChangeItem, ChangeOperation } from '../membership/types.js'
import type { TallyRequest } from './tally-request.js'

export type EncryptionScheme = 'dise' | 'key-tree' | 'atse' | 'hise'
/** One item stands for a whole stream. */
export type CiphertextKind = 'message' | 'stream' | 'batch' | 'log'

/** A ciphertext or batch to be made or opened. The key that a holder helps derive is bound to all of it. */
export interface CiphertextItem {
  readonly label: string
  readonly author: string
  /** False only in a restored group, for an author who joined after the backup was made. */
  readonly authorKnown: boolean
  readonly kind: CiphertextKind
  readonly scheme: EncryptionScheme
  readonly keyId: string
  /** For a batch, the records that the answer opens, and for a log its leaves. `end` is exclusive. */
  readonly range?: { readonly start: number; readonly end: number }
  /** For a log, the times that the answer opens, in milliseconds since 1970. `until` is exclusive. */
  readonly window?: { readonly from: number; readonly until: number }
}

/** What a reader may decrypt without any holder being asked again. */
export interface Grant {
  /** The reader's device id. */
  readonly member: string
  /** In milliseconds since 1970, as are the window's ends. */
  readonly expires: number
  /** 'labels' is every message, stream and batch whose label starts with `label`. */
  readonly scope: 'labels' | 'batch' | 'log'
  /** The label's prefix, the batch's label or the log's name. */
  readonly label: string
  readonly author?: string
  readonly range?: CiphertextItem['range']
  readonly window?: CiphertextItem['window']
}

export interface MessageItem {
  readonly message: Uint8Array
  readonly keyId: string
}

/** What every approval request has. All but `context` has been verified. */
export interface RequestBase {
  /** Stays the same when the requester reconnects or resumes. */
  readonly id: string
  /** The group's id. */
  readonly group: string
  /** The requester's device id. */
  readonly from: string
  /** The name that the requester has in the group. Show it as text. */
  readonly fromName: string
  /** Only the requester's claim, such as the origin of a page. Show it as text. */
  readonly context: Readonly<Record<string, string>>
  /** Aborts when the request is withdrawn: others have answered, or the requester gave up. */
  readonly signal: AbortSignal
}

export interface CiphertextRequest extends RequestBase {
  readonly operation: 'encrypt' | 'decrypt'
  readonly items: readonly CiphertextItem[]
}

export interface SignRequest extends RequestBase {
  readonly operation: 'sign'
  readonly items: readonly MessageItem[]
}

/** A change to a group. Approving a `remove` item revokes that device on this one, at once and for good. */
export interface ChangeRequest extends RequestBase {
  readonly operation: ChangeOperation
  readonly items: readonly ChangeItem[]
}

export interface GrantRequest extends RequestBase {
  readonly operation: 'grant'
  readonly items: readonly Grant[]
}

/** A computation that this device has joined, as the three parties have agreed on it. */
export interface ComputeItem {
  /** The computation's id. */
  readonly label: string
  /** The circuit's hash. */
  readonly circuit: string
  /** The two garblers, and then the evaluator. */
  readonly parties: readonly string[]
  /** For each input, the party that gives it. */
  readonly inputs: readonly string[]
  /** For each output, the parties that get it. */
  readonly outputs: readonly (readonly string[])[]
}

/** Nobody asks for a computation, since all three call it. `from` is the first of the other two parties. */
export interface ComputeRequest extends RequestBase {
  readonly operation: 'compute'
  readonly items: readonly ComputeItem[]
}

/** A split AES key. An encryption has one item for each block. */
export interface CredentialItem {
  /** The key's name. */
  readonly label: string
  /** Unknown until the key has been generated or imported. */
  readonly keyId?: string
  readonly bits: 128 | 256
  readonly holders: readonly string[]
}

export interface CredentialRequest extends RequestBase {
  readonly operation: `credential-${'generate' | 'import' | 'encrypt' | 'restore' | 'delete'}`
  readonly items: readonly CredentialItem[]
}

export type ApprovalRequest =
  CiphertextRequest | SignRequest | GrantRequest | ChangeRequest | ComputeRequest | CredentialRequest | TallyRequest

/** How a holder decides. Only `true` approves; anything else, a throw included, refuses. */
export type Approve = (request: ApprovalRequest) => boolean | Promise<boolean>
