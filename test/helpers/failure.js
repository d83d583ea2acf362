import { expect } from 'vitest'

/** Matches a QuorateError, in `toThrow` and `rejects.toEqual`. */
export const failure = (code, message = /./) =>
  expect.objectContaining({ name: 'QuorateError', code, message: expect.stringMatching(message) })

export const rejects = (promise, code, message) => expect(promise).rejects.toEqual(failure(code, message))
