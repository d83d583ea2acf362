import { keyFromDeviceId } from '../engine/device-id.js'
import { QuorateError } from '../error.js'
import { asBytes, asOptions, asText, isBytes, type Data } from '../input.js'
import * as format from './format.js'
import type { AuditEntry, Opening } from './format.js'

export interface VerifiedAuditEntry extends AuditEntry {
  /** The chain's hash up to this entry. Two exports that agree on it agree on everything before it. */
  readonly hash: string
}

export interface VerifiedAuditLog {
  readonly device: string
  /** When the export was made, by the holder's clock. */
  readonly exported: string
  /** How many older entries the holder had dropped to stay within its size. */
  readonly dropped: number
  readonly entries: VerifiedAuditEntry[]
}

type Fields = Readonly<Record<string, unknown>>

const rejected = (reason: string): QuorateError =>
  new QuorateError('INVALID_INPUT', `The audit log does not verify: ${reason}.`)

function parseLine(lines: readonly string[], at: number): Fields {
  try {
    const value: unknown = JSON.parse(lines[at])
    if (typeof value === 'object' && value !== null) return value as Fields
  } catch {
    // Reported below.
  }
  throw rejected(`line ${at + 1} is not a JSON object`)
}

/** JSON escapes line breaks in strings, so a copy whose line ends were converted is still the same log. */
export const splitLines = (text: string): string[] => text.trim().split(/\r?\n/)

/** Checks an opening line and the sealed entries after it. */
export function verifyChain(
  lines: readonly string[],
  device: string,
): { previous: string; entries: VerifiedAuditEntry[] } {
  const opening = parseLine(lines, 0) as Partial<Opening>
  const { previous } = opening
  if (opening.format === format.FORMAT && Number(opening.version) > format.VERSION) {
    throw new QuorateError('UNSUPPORTED_VERSION', 'A later release wrote this audit log. Upgrade Quorate to read it.')
  }
  if (opening.format === format.FORMAT && opening.device !== device) throw rejected(`it is not the log of ${device}`)
  if (
    typeof previous !== 'string' ||
    !/^[0-9a-f]{64}$/.test(previous) ||
    lines[0] + '\n' !== format.openingLine(device, previous)
  ) {
    throw rejected('its first line is not that of an audit log')
  }

  const entries: VerifiedAuditEntry[] = []
  let hash = previous
  let sealed = previous
  for (let at = 1; at < lines.length; at++) {
    const fields = parseLine(lines, at)
    if ('index' in fields) {
      hash = format.nextHash(hash, lines[at] + '\n')
      entries.push({ ...(fields as unknown as AuditEntry), hash })
      continue
    }
    const { signature } = fields
    const exact = lines[at] + '\n' === format.toLine({ hash, signature })
    if (!exact || hash === sealed || !format.isSignedBy(device, format.sealStatement(hash), signature)) {
      throw rejected(`the signature on line ${at + 1} does not match the entries before it`)
    }
    sealed = hash
  }
  if (hash !== sealed) throw rejected('its last entries have no signature')
  return { previous, entries }
}

/**
 * Checks that `device` signed exactly this export, and returns its entries. The device's id must come from somewhere
 * other than the export, since anyone can sign a log under a key of their own.
 */
export function verifyAuditLog(exported: Data, options: { readonly device: string }): VerifiedAuditLog {
  const device = asOptions(options, "verifyAuditLog's options", ['device']).device as string
  keyFromDeviceId(device, 'device')
  const what = 'The audit log'
  const lines = splitLines(
    isBytes(exported) ? new TextDecoder().decode(asBytes(exported, what)) : asText(exported, what),
  )

  const { previous, entries } = verifyChain(lines.length > 1 ? lines.slice(0, -1) : lines, device)
  const { exported: time, signature } = parseLine(lines, lines.length - 1)
  if (typeof time !== 'string') throw rejected('its last line is missing')
  const statement = format.exportStatement(previous, entries.at(-1)?.hash ?? previous, time)
  const exact = lines.at(-1) + '\n' === format.toLine({ exported: time, signature })
  if (!exact || !format.isSignedBy(device, statement, signature)) {
    throw rejected('it has been cut, or its last line has been changed')
  }
  return { device, exported: time, dropped: entries[0]?.index ?? 0, entries }
}
