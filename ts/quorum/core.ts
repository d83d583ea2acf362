import type { Bindings, Description, GrantInfo } from '../engine/generated/device/index.js'
import { bytesToHex } from '@noble/hashes/utils.js'
import { equalBytes } from '@noble/curves/utils.js'
import { deviceIdFromKey } from '../engine/device-id.js'
import type { Engine } from '../engine/load.js'
import type { CiphertextKind, EncryptionScheme, Grant } from '../policy/request.js'

/** The wasm module that holds a device's shares. */
export type Core = Engine<Bindings>

/** What a ciphertext's header says. */
export interface CiphertextInfo {
  readonly label: string
  /** The id of the device that made it. */
  readonly author: string
  readonly keyId: string
  readonly kind: CiphertextKind
  readonly scheme: EncryptionScheme
  /** The bytes of plaintext. For a stream, those of its first part. */
  readonly length: number
  /** For a batch, its records. */
  readonly count?: number
  /** For a batch, the records in a leaf: the smallest unit that can be opened. */
  readonly granularity?: number
}

/** Base58 is slow beside the rest, and neighbours mostly share an author. */
let lastAuthor = { key: new Uint8Array(), id: '' }

/** Copies a description out of the wasm, and frees it. */
export function takeInfo(description: Description): CiphertextInfo {
  const { label, author, key, kind, scheme, length, count, granularity } = description
  description.free()
  if (!equalBytes(author, lastAuthor.key)) lastAuthor = { key: author.slice(), id: deviceIdFromKey(author) }
  const info = {
    label,
    author: lastAuthor.id,
    keyId: bytesToHex(key),
    kind: kind as CiphertextKind,
    scheme: scheme as EncryptionScheme,
    length,
  }
  return count === undefined ? info : { ...info, count, granularity }
}

/** Copies a grant out of the wasm, and frees it. */
export function takeGrant(info: GrantInfo): Grant {
  const { reader, expires, label, author, bounds } = info
  const scope = info.scope as Grant['scope']
  info.free()
  return {
    ...{ member: deviceIdFromKey(reader), expires, scope, label },
    ...(author && { author: deviceIdFromKey(author) }),
    ...(scope === 'batch' && { range: { start: bounds[0], end: bounds[1] } }),
    ...(scope === 'log' && { window: { from: bounds[0], until: bounds[1] + 1 } }),
  }
}

/** Runs `use`, and then wipes and frees the handle. */
export async function owning<Handle extends { free(): void }, Result>(
  handle: Handle,
  use: (handle: Handle) => Result | Promise<Result>,
): Promise<Result> {
  try {
    return await use(handle)
  } finally {
    handle.free()
  }
}
