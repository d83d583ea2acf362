import type { ErrorCode } from '../index.js'

export type FailureCode = ErrorCode | 'INVALID_SIGNATURE' | 'FAILED'

const EXIT_CODES: Partial<Record<FailureCode, number>> = {
  INVALID_INPUT: 2,
  INVALID_INVITATION: 2,
  LIMIT_EXCEEDED: 2,
  NO_QUORUM: 3,
  UNREACHABLE: 3,
  DENIED: 4,
  INVALID_CIPHERTEXT: 5,
  INVALID_SIGNATURE: 5,
  STORAGE: 6,
  UNSUPPORTED_VERSION: 6,
  PENDING: 7,
}

/** How a command fails. It has a QuorateError's fields, and crosses the control socket. */
export class Failure extends Error {
  readonly code: FailureCode
  readonly devices: readonly string[]

  constructor(code: FailureCode, message: string, devices: readonly string[] = []) {
    super(message)
    this.code = code
    this.devices = devices
  }

  static from(error: unknown): Failure {
    if (error instanceof Failure) return error
    if (!(error instanceof Error)) return new Failure('FAILED', String(error))
    if (error.name !== 'QuorateError') return new Failure('FAILED', error.message)
    const { code, devices } = error as Failure
    return new Failure(code, error.message, devices)
  }

  get exitCode(): number {
    return EXIT_CODES[this.code] ?? 1
  }

  toJSON(): Pick<Failure, 'code' | 'message' | 'devices'> {
    return { code: this.code, message: this.message, devices: this.devices }
  }
}

export const badInput = (message: string): Failure => new Failure('INVALID_INPUT', message)

export const systemCode = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code

/** Stops waiting when the signal fires. Promise.race would keep every result for as long as the signal lives. */
export function untilAborted<Value>(promise: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(Failure.from(signal.reason))
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    void promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}
