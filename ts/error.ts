export type ErrorCode =
  | 'ABORTED'
  | 'CLOSED'
  | 'DENIED'
  | 'INVALID_CIPHERTEXT'
  | 'INVALID_INPUT'
  | 'INVALID_INVITATION'
  | 'INVALID_MESSAGE'
  | 'LIMIT_EXCEEDED'
  | 'NO_QUORUM'
  | 'PENDING'
  | 'STALE'
  | 'STORAGE'
  | 'UNREACHABLE'
  | 'UNSUPPORTED_PLATFORM'
  | 'UNSUPPORTED_VERSION'

/** Every failure of this library. The code is stable; the message says what to do. */
export class QuorateError extends Error {
  override readonly name = 'QuorateError'
  readonly code: ErrorCode
  /** The ids of the devices concerned: who refused, lied or could not be reached. */
  readonly devices: readonly string[]

  constructor(code: ErrorCode, message: string, options: { devices?: readonly string[]; cause?: unknown } = {}) {
    super(message, 'cause' in options ? { cause: options.cause } : undefined)
    this.code = code
    this.devices = options.devices ?? []
  }
}
