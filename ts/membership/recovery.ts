import { generateMnemonic, mnemonicToEntropy } from '@scure/bip39'
import { wordlist } from '@scure/bip39/wordlists/english.js'

import { QuorateError } from '../error.js'
import { asText } from '../input.js'

const MAX_PHRASE_LENGTH = 1024

/** 24 English BIP-39 words. With a backup they restore every key, so keep the two apart, and off the devices. */
export function generateRecoveryPhrase(): string {
  return generateMnemonic(wordlist, 256)
}

/** Lends out a phrase's entropy, and wipes it afterwards. Case and spacing do not matter. */
export function withEntropy<Result>(phrase: unknown, use: (entropy: Uint8Array) => Result): Result {
  const words = asText(phrase, 'The recovery phrase').slice(0, MAX_PHRASE_LENGTH).trim().toLowerCase().split(/\s+/)
  let entropy: Uint8Array
  try {
    entropy = mnemonicToEntropy(words.join(' '), wordlist)
  } catch {
    // The library's own error would quote a word.
    throw new QuorateError('INVALID_INPUT', `The recovery phrase is wrong: ${faultIn(words)}.`)
  }
  try {
    return use(entropy)
  } finally {
    entropy.fill(0)
  }
}

function faultIn(words: string[]): string {
  if (![12, 15, 18, 21, 24].includes(words.length)) return `it has ${words.length} words, where a new one has 24`
  const unknown = words.findIndex((word) => !wordlist.includes(word))
  return unknown < 0 ? 'a word is mistaken or out of order' : `word ${unknown + 1} is not in the BIP-39 list`
}
