// Parsers for the values of options.
import { InvalidArgumentError } from 'commander'
import ms, { type StringValue } from 'ms'

export const DURATION_FORM = 'a length of time with its unit, such as 30s, 15m, 1h or 7d'

/** In milliseconds. A bare number is refused, since it could as well be seconds. */
export function parseDuration(text: unknown): number | undefined {
  if (typeof text !== 'string' || !/^[\d.]+ *[a-z]+$/.test(text)) return undefined
  const length = Math.round(ms(text as StringValue))
  return length >= 1 && Number.isSafeInteger(length) ? length : undefined
}

export function duration(text: string): number {
  const length = parseDuration(text)
  if (length === undefined) throw new InvalidArgumentError(`Give ${DURATION_FORM}.`)
  return length
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.')
  return Number(text)
}

/** For an option that may be given several times. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value]
