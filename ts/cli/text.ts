// Everything that reaches a terminal passes through here.

/** Controls, line breaks, and the invisible characters that reorder or hide text. */
const STEERING = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu
const MAX_QUOTED_LENGTH = 80

const escaped = (text: string): string =>
  text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** One line that a terminal shows and does not obey. */
export const plain = (line: string): string => line.replace(STEERING, escaped)

/** The same for a document, which keeps its tabs and line feeds. */
export const plainDocument = (text: string): string => text.replace(/\r(?=\n|$)/g, '').replace(/[^\t\n]+/g, plain)

/** JSON on one line. It parses to the same value, and is as safe to show. */
export const json = (value: unknown): string => plain(JSON.stringify(value))

/** A value from a file, short enough for a message. */
export const excerpt = (text: string): string =>
  json(text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text)

export const count = (number: number, noun: string): string =>
  `${number.toLocaleString('en-US')} ${noun}${number === 1 ? '' : 's'}`

export const isoTime = (time: number): string =>
  Number.isNaN(new Date(time).getTime()) ? String(time) : new Date(time).toISOString().replace('.000', '')

export const hex = (bytes: Uint8Array): string => Buffer.from(bytes).toString('hex')

/** Rows as lines, indented, with their columns lined up. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(plain))
  const widths: number[] = []
  for (const row of cells) row.forEach((cell, at) => (widths[at] = Math.max(widths[at] ?? 0, cell.length)))
  return cells.map((row) => `  ${row.map((cell, at) => cell.padEnd(widths[at])).join('  ')}`.trimEnd())
}
