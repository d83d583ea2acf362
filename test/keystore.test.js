import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

import { describe, expect, it } from 'vitest'

import { openKeystore } from '../ts/keystore/eip2335.js'
import { failure } from './helpers/failure.js'
import { hex, keystoreOf, publicKeyOf, secretKey } from './helpers/keystore.js'
import { describeVectors } from './helpers/vectors.js'

const open = async (keystore, password = 'secret', signal) =>
  hex(await openKeystore(keystore, password, { publicKeyOf, signal }))

describeVectors('eip2335', (directory) => {
  it.each(readdirSync(directory).filter((name) => name.endsWith('.json')))('opens %s', async (name) => {
    const file = readFileSync(join(directory, name))
    const { password, secret } = JSON.parse(file)
    expect('0x' + (await open(file, password))).toBe(secret)
  })
})

describe('openKeystore', () => {
  it.each(['scrypt', 'pbkdf2'])('opens %s from an object, and from text or bytes with a BOM and CRLF', async (kdf) => {
    const text = '\uFEFF' + JSON.stringify(keystoreOf(kdf), null, 2).replaceAll('\n', '\r\n')
    for (const keystore of [keystoreOf(kdf), text, Buffer.from(text), { ...keystoreOf(kdf), pubkey: '' }]) {
      expect(await open(keystore)).toBe(hex(secretKey))
    }
    expect(await open(keystoreOf(kdf, ''), '')).toBe(hex(secretKey))
  })

  it('normalizes the password and drops its control codes, but not its spaces', async () => {
    const keystore = keystoreOf('pbkdf2', 'e\u0301 1')
    expect(await open(keystore, '\u00e9\x7f \x85\uff11\r\n')).toBe(hex(secretKey))
    await expect(open(keystore, '\u00e91')).rejects.toEqual(failure('INVALID_INPUT', /password/))
  })

  it.each([
    ['pbkdf2', 'INVALID_INPUT', /pubkey/, ({ crypto }) => (crypto.cipher.params.iv = '00'.repeat(15) + '03')],
    ['pbkdf2', 'INVALID_INPUT', /version/, (keystore) => (keystore.version = 3)],
    ['pbkdf2', 'INVALID_INPUT', /cipher/, ({ crypto }) => delete crypto.cipher],
    ['pbkdf2', 'INVALID_INPUT', /32 bytes/, ({ crypto }) => (crypto.cipher.message += '00')],
    ['pbkdf2', 'INVALID_INPUT', /salt/, ({ crypto }) => (crypto.kdf.params.salt = 'xyz')],
    ['pbkdf2', 'INVALID_INPUT', /dklen/, ({ crypto }) => (crypto.kdf.params.dklen = 16)],
    ['pbkdf2', 'LIMIT_EXCEEDED', /rounds/, ({ crypto }) => (crypto.kdf.params.c = 2 ** 31)],
    ['scrypt', 'INVALID_INPUT', /power of 2/, ({ crypto }) => (crypto.kdf.params.n = 15)],
    ['scrypt', 'LIMIT_EXCEEDED', /memory/, ({ crypto }) => (crypto.kdf.params.n = 2 ** 32)],
    ['scrypt', 'LIMIT_EXCEEDED', /n \* r \* p/, ({ crypto }) => (crypto.kdf.params.p = 2 ** 20)],
    ['scrypt', 'LIMIT_EXCEEDED', /'s r \* p/, ({ crypto }) => (crypto.kdf.params.p = 2 ** 10)],
  ])('refuses a %s keystore with %s %s', async (kdf, code, message, change) => {
    const keystore = keystoreOf(kdf)
    change(keystore)
    await expect(open(keystore)).rejects.toEqual(failure(code, message))
  })

  it.each(['keys/validator.json', '', 'null', '[]', null, 7])('refuses %j', async (keystore) => {
    await expect(open(keystore)).rejects.toEqual(failure('INVALID_INPUT'))
  })

  it('can be aborted while it stretches the password', async () => {
    const keystore = keystoreOf('scrypt')
    keystore.crypto.kdf.params.n = 2 ** 18
    await expect(open(keystore, 'secret', AbortSignal.timeout(5))).rejects.toEqual(failure('ABORTED'))
  })
})
