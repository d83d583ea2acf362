import { utf8ToBytes } from '@noble/hashes/utils.js'
import { QuorateError } from './error.js'

const MAX_NAME_BYTES = 64
const MAX_QUOTED_LENGTH = 300

/** Another device's words, made safe to put in an error message that may reach a terminal. */
export function quote(text: string): string {
  return `"${text.slice(0, MAX_QUOTED_LENGTH).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, '\ufffd')}"`
}

export function checkName(name: unknown): string {
  if (
    typeof name !== 'string' ||
    name === '' ||
    /[\p{Cc}\p{Cs}]/u.test(name) ||
    utf8ToBytes(name).length > MAX_NAME_BYTES
  ) {
    const rule = `text of 1 to ${String(MAX_NAME_BYTES)} bytes, with no control characters`
    throw new QuorateError('INVALID_INPUT', `A device's name must be ${rule}.`)
  }
  return name
}
