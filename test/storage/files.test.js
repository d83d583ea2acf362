import { createDecipheriv, createHash, hkdfSync, randomBytes, scryptSync } from 'node:crypto'
import * as fs from 'node:fs'
import { join } from 'node:path'

import { fileStorage } from 'quorate/node'
import { describe, expect, it } from 'vitest'

import { failure } from '../helpers/failure.js'
import { scratchDirectory } from '../helpers/scratch.js'
import { bytes, contentsOf, fill, using } from './helpers.js'

const texts = { identity: 'the seed', 'group/0a': 'the share' }

async function filledDirectory(options) {
  const directory = join(scratchDirectory(), 'my device', 'état')
  await fill(fileStorage(directory, options), texts)
  return directory
}

const snapshot = (directory) =>
  Object.fromEntries(fs.readdirSync(directory).map((name) => [name, fs.readFileSync(join(directory, name))]))

function edit(path, change) {
  const content = fs.readFileSync(path)
  change(content)
  fs.writeFileSync(path, content)
}

describe('the files', () => {
  it.runIf(process.platform === 'linux')('are refused a directory that cannot be made', async () => {
    await expect(fileStorage('/proc/none/device').open()).rejects.toEqual(failure('STORAGE', /ENOENT/))
  })

  it('are private, and show neither names nor values', async () => {
    const directory = scratchDirectory()
    fs.chmodSync(directory, 0o755)
    await fill(fileStorage(directory), texts)
    expect(fs.statSync(directory).mode & 0o777).toBe(0o700)
    for (const [name, content] of Object.entries(snapshot(directory))) {
      expect(fs.statSync(join(directory, name)).mode & 0o777).toBe(0o600)
      for (const text of Object.entries(texts).flat()) expect(name + content).not.toContain(text)
    }
  })

  it("keep no overwritten or deleted value, and leave the user's own files alone", async () => {
    const directory = scratchDirectory()
    fs.writeFileSync(join(directory, 'quorate.json'), 'mine')
    await fill(fileStorage(directory), texts)
    const old = Object.keys(snapshot(directory)).filter((name) => /\d/.test(name))
    fs.writeFileSync(join(directory, 'quorate.unfinished'), 'left by a crash')
    await using(fileStorage(directory), async (store) => {
      await store.set('group/0a', bytes('the next share'))
      await store.delete('identity')
      const [value, ...rest] = Object.keys(snapshot(directory))
      expect(old).not.toContain(value)
      expect(rest).toEqual(['quorate.header', 'quorate.json', 'quorate.key', 'quorate.root'])
    })
  })

  it('follow the documented format', async () => {
    const files = snapshot(await filledDirectory({ passphrase: 'caf\u00e9' }))
    const decrypt = (secret, salt, purpose, sealed, bound) => {
      const key = Buffer.from(hkdfSync('sha256', secret, salt, `quorate/storage/${purpose}`, 32))
      const cipher = createDecipheriv('aes-256-gcm', key, sealed.subarray(0, 12)).setAAD(Buffer.from(bound))
      return Buffer.concat([cipher.setAuthTag(sealed.subarray(-16)).update(sealed.subarray(12, -16)), cipher.final()])
    }
    const { 'quorate.header': header, 'quorate.root': root } = files
    expect([header.length, header.toString('latin1', 0, 19)]).toEqual([143, 'quorate storage\n\x01\x01\x11'])
    const salt = header.subarray(19, 51)
    const stretched = scryptSync('cafe\u0301', salt, 32, { N: 2 ** 17, r: 8, p: 1, maxmem: 2 ** 28 })
    const secret = decrypt(stretched, salt, 'wrap', header.subarray(51, 111), header.subarray(0, 51))
    const record = JSON.parse(decrypt(secret, root.subarray(0, 24), 'root', root.subarray(24), root.subarray(0, 24)))
    const file = new Map(record.changes).get('identity')
    expect([root.readBigUInt64BE(), record.index]).toEqual([2n, null])
    expect(decrypt(secret, file, 'value', files[file], file).toString()).toBe('\x00\x08identitythe seed')
  })
})

describe('damage', () => {
  const flip = (where) => (path) => edit(path, (content) => (content[where(content.length)] ^= 2))

  it.each([
    ['deleted', (path) => fs.rmSync(path)],
    ['emptied', (path) => fs.truncateSync(path)],
    ['one byte short', (path) => fs.truncateSync(path, fs.statSync(path).size - 1)],
    ['flipped in its first byte', flip(() => 0)],
    ['flipped in byte 16', flip(() => 16)],
    ['flipped in its last byte', flip((length) => length - 1)],
  ])('any one file %s gives STORAGE, and putting it back mends all', async (_, damage) => {
    const directory = await filledDirectory()
    const files = Object.entries(snapshot(directory))
    expect(files).toHaveLength(5)
    for (const [name, content] of files) {
      damage(join(directory, name))
      const damaged = snapshot(directory)
      await expect(contentsOf(fileStorage(directory)), name).rejects.toEqual(failure('STORAGE'))
      expect(snapshot(directory)).toEqual(damaged)
      fs.writeFileSync(join(directory, name), content)
      expect(await contentsOf(fileStorage(directory))).toEqual(texts)
    }
  })

  it('no part of the files passes for new storage', async () => {
    const files = Object.entries(snapshot(await filledDirectory()))
    for (let subset = 1; subset < 2 ** files.length - 1; subset++) {
      const directory = scratchDirectory()
      for (const [name, content] of files.filter((_, bit) => (subset >> bit) & 1)) {
        fs.writeFileSync(join(directory, name), content)
      }
      await expect(fileStorage(directory).open()).rejects.toEqual(failure('STORAGE'))
    }
  })

  it('a later format says to upgrade', async () => {
    const directory = await filledDirectory()
    edit(join(directory, 'quorate.header'), (header) => {
      header[16] = 2
      createHash('sha256')
        .update(header.subarray(0, -32))
        .digest()
        .copy(header, header.length - 32)
    })
    await expect(fileStorage(directory).open()).rejects.toEqual(failure('UNSUPPORTED_VERSION', /Upgrade/))
  })

  it('a path that is a file gives STORAGE', async () => {
    const path = join(scratchDirectory(), 'file')
    fs.writeFileSync(path, 'mine')
    await expect(fileStorage(path).open()).rejects.toEqual(failure('STORAGE'))
  })
})

describe('protection', () => {
  it('takes a passphrase in any Unicode form, and no other', async () => {
    const directory = await filledDirectory({ passphrase: 'caf\u00e9 \uff11' })
    const opening = (options) => expect(fileStorage(directory, options).open()).rejects
    await opening({ passphrase: 'cafe 1' }).toEqual(failure('STORAGE', /not the passphrase/))
    await opening().toEqual(failure('STORAGE', /protected by a passphrase/))
    await opening({ key: randomBytes(32) }).toEqual(failure('STORAGE', /protected by a passphrase/))
    expect(await contentsOf(fileStorage(directory, { passphrase: 'cafe\u0301 1' }))).toEqual(texts)
  })

  it('changes from each kind to the next, after which only the new one opens it', async () => {
    const [directory, keyFile] = [scratchDirectory(), join(scratchDirectory(), 'storage.key')]
    const kinds = [{}, { passphrase: 'second' }, { keyFile }, { key: new Uint8Array(32).fill(4) }, {}]
    const storage = fileStorage(directory)
    await fill(storage, { share: 'kept' })
    for (let at = 1; at < kinds.length; at++) {
      await storage.changeProtection(kinds[at])
      expect(await contentsOf(fileStorage(directory, kinds[at]))).toEqual({ share: 'kept' })
      await expect(fileStorage(directory, kinds[at - 1]).open()).rejects.toEqual(failure('STORAGE'))
      expect(fs.readdirSync(directory).includes('quorate.key')).toBe(at === kinds.length - 1)
    }
  })

  it('changes nothing if the storage is open or the old key is wrong, and keeps a key that is linked to', async () => {
    const [directory, link] = [scratchDirectory(), join(scratchDirectory(), 'link')]
    const [storage, key] = [fileStorage(directory), new Uint8Array(32)]
    await expect(storage.changeProtection({ key })).rejects.toEqual(failure('STORAGE', /no storage/))
    await fill(storage, { share: 'kept' })
    await using(storage, () => expect(storage.changeProtection({ key })).rejects.toEqual(failure('STORAGE', /open/)))
    await expect(fileStorage(directory, { key }).changeProtection({})).rejects.toEqual(
      failure('STORAGE', /not the key/),
    )
    await expect(storage.changeProtection({ passphrase: undefined })).rejects.toEqual(failure('INVALID_INPUT'))
    await expect(storage.changeProtection()).rejects.toEqual(failure('INVALID_INPUT'))
    fs.symlinkSync(join(directory, 'quorate.key'), link)
    await storage.changeProtection({ keyFile: link })
    expect(await contentsOf(storage)).toEqual({ share: 'kept' })
  })

  it('starts again after a creation that was cut short', async () => {
    const directory = scratchDirectory()
    const opening = fileStorage(directory, { passphrase: 'slow' }).open({ signal: AbortSignal.timeout(30) })
    await expect(opening).rejects.toEqual(failure('ABORTED'))
    expect(await contentsOf(fileStorage(directory))).toEqual({})
  })

  it.each([
    ['bytes', async () => randomBytes(32)],
    ['a CryptoKey', () => crypto.subtle.generateKey({ name: 'AES-GCM', length: 256 }, false, ['encrypt', 'decrypt'])],
  ])('takes a key as %s', async (_, newKey) => {
    const key = await newKey()
    const directory = await filledDirectory({ key })
    const wrong = fileStorage(directory, { key: await newKey() })
    await expect(wrong.open()).rejects.toEqual(failure('STORAGE', /not the key/))
    await expect(fileStorage(directory).open()).rejects.toEqual(failure('STORAGE', /key file/))
    expect(await contentsOf(fileStorage(directory, { key }))).toEqual(texts)
  })

  it('makes a key file once, and never replaces a lost one', async () => {
    const keyFile = join(scratchDirectory(), 'secret')
    const directory = await filledDirectory({ keyFile })
    await filledDirectory({ keyFile })
    expect(fs.statSync(keyFile).mode & 0o777).toBe(0o600)
    expect(await contentsOf(fileStorage(directory, { key: fs.readFileSync(keyFile) }))).toEqual(texts)
    fs.rmSync(keyFile)
    await expect(fileStorage(directory, { keyFile }).open()).rejects.toEqual(failure('STORAGE', /missing/))
    expect(fs.existsSync(keyFile)).toBe(false)
  })

  it.each([
    [{ passphrase: undefined }],
    [{ passphrase: '' }],
    [{ password: 'misspelt' }],
    [{ passphrase: 'a', keyFile: 'b' }],
    [{ key: new Uint8Array(16) }],
    [{ key: 'text' }],
    ['a passphrase'],
  ])('refuses the options %o', (options) => {
    expect(() => fileStorage('unused', options)).toThrow(failure('INVALID_INPUT'))
  })
})
