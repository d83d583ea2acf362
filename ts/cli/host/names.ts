import type { KeyInfo, PairedDevice } from '../../index.js'
import { badInput } from '../failure.js'
import { excerpt, hex } from '../text.js'

/** A device chooses its own name, so a name that two have is refused, and one that looks like an id never counts. */
export function findDevice(wanted: string, known: readonly PairedDevice[]): string {
  if (wanted.startsWith('12D3KooW')) return wanted
  const ids = [...new Set(known.filter(({ name }) => name === wanted).map(({ id }) => id))]
  if (ids.length === 1) return ids[0]
  if (ids.length === 0) throw badInput(`No device is called ${excerpt(wanted)}. See quorate status.`)
  throw badInput(`Several devices are called ${excerpt(wanted)}. Give one of their ids: ${ids.join(', ')}.`)
}

export const keyAsJson = (key: KeyInfo) => ({ ...key, publicKey: key.publicKey && hex(key.publicKey) })
