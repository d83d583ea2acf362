import { text } from '../helpers/devices.js'

export const at = (milliseconds) => new Date(Date.UTC(2026, 0, 1) + milliseconds)

export async function readAll(log, options) {
  const records = []
  for await (const { record } of log.read(options)) records.push(text(record))
  return records
}

export const numbers = (from, until) => Array.from({ length: until - from }, (_, offset) => `${from + offset}`)

/** Appends the records `from` up to `until`, each at that many seconds. */
export const appendSeconds = (log, from, until) =>
  Promise.all(numbers(from, until).map((second) => log.append(second, at(1000 * second))))
