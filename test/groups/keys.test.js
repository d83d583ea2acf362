import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { generateRecoveryPhrase } from 'quorate'
import { createBls } from 'quorate/bls'
import { describe, expect, it, vi } from 'vitest'

import { groupOf, text } from '../helpers/devices.js'
import { failure } from '../helpers/failure.js'
import { describeVectors } from '../helpers/vectors.js'
import { joined, open } from './support.js'

describe('named keys', () => {
  it('creates a key, and uses it when asked to', async () => {
    const [group, other] = (await groupOf(2, [{}, {}])).members
    const key = await group.createKey({ scheme: 'dise', name: 'work' })
    expect(other.keys().at(-1)).toEqual({ id: key.id, scheme: 'dise', name: 'work', current: true, imported: false })
    const note = await other.encrypt('note', { key: 'work' })
    expect([(await group.inspect(note)).keyId, text(await group.decrypt(note))]).toEqual([key.id, 'note'])
    for (const options of [{ name: 'work' }, { name: '' }, { name: 'a\n' }, { name: 7 }, { scheme: 'rsa' }]) {
      await expect(group.createKey({ scheme: 'dise', name: 'x', ...options })).rejects.toEqual(failure('INVALID_INPUT'))
    }
  })

  it('makes one key when two holders ask for the same name at once', async () => {
    const { members } = await groupOf(2, [{}, {}, {}])
    const before = members[0].keys().length
    const results = await Promise.allSettled(members.map((member) => member.createKey({ scheme: 'bls', name: 'once' })))
    const made = results.filter(({ status }) => status === 'fulfilled').map(({ value }) => value)
    expect(made).toEqual(members[0].keys().slice(before))
    expect(made).toHaveLength(1)
  })

  it('rotates: new data uses the new key, old data opens, and rewrap moves it', async () => {
    const [group, other] = (await groupOf(2, [{}, {}])).members
    const [note, batch] = [await group.encrypt('old', { label: 'n/1' }), await group.encryptBatch(['a', 'b'])]
    const [key, treeKey] = [await group.rotateKey({ scheme: 'dise' }), await other.rotateKey({ scheme: 'key-tree' })]
    const keyOf = async (ciphertext) => (await group.inspect(ciphertext)).keyId
    expect(await keyOf(await other.encrypt('new'))).toBe(key.id)
    expect(group.keys()[0]).toMatchObject({ id: await keyOf(note), current: false })
    expect(text(await other.decrypt(note))).toBe('old')

    const [moved, movedBatch] = [await other.rewrap(note), await other.rewrap(batch)]
    expect([await keyOf(moved), text(await group.decrypt(moved, { label: 'n/1' }))]).toEqual([key.id, 'old'])
    expect([await keyOf(movedBatch), (await group.decryptBatch(movedBatch)).map(text)]).toEqual([
      treeKey.id,
      ['a', 'b'],
    ])
  })

  it('imports a BLS key, which signs as before and is no default', async () => {
    const approve = vi.fn(() => true)
    const [group, other] = (await groupOf(2, [{}, { approve }])).members
    const bls = await createBls()
    const [secretKey, before] = [bls.randomSecretKey(), group.publicKey()]
    const { publicKey } = await group.importKey({ name: 'validator', secretKey })
    expect(publicKey).toEqual(bls.publicKey(secretKey))
    expect(approve.mock.calls[0][0]).toMatchObject({ operation: 'import', items: [{ name: 'validator', publicKey }] })
    await other.refresh()
    expect(await other.sign('block', { key: 'validator' })).toEqual(bls.sign(secretKey, 'block'))
    expect(other.publicKey()).toEqual(before)
    for (const options of [
      { name: 'default', secretKey: bls.randomSecretKey() },
      { name: 'twice', secretKey },
      { name: 'zero', secretKey: new Uint8Array(32) },
      { name: 'large', secretKey: new Uint8Array(32).fill(255) },
      { name: 'short', secretKey: secretKey.subarray(1) },
      { name: 'neither' },
    ]) {
      await expect(group.importKey(options)).rejects.toEqual(failure('INVALID_INPUT'))
    }
  })
})

describeVectors('eip2335', (directory) => {
  it('imports a keystore under its own public key', async () => {
    const [group] = (await groupOf(2, [{}, {}])).members
    const keystore = readFileSync(join(directory, 'pbkdf2-0.json'), 'utf8')
    const { password, pubkey } = JSON.parse(keystore)
    const { publicKey } = await group.importKey({ name: 'validator', keystore, password })
    expect(Buffer.from(publicKey).toString('hex')).toBe(pubkey)
  })
})

describe('backup', () => {
  it('restores when every device is gone, also the data of a later author', async () => {
    const { members, devices, close } = await groupOf(2, [{}, {}, {}])
    const [group] = members
    const [phrase, needed] = [generateRecoveryPhrase(), vi.fn()]
    members[1].addEventListener('backup-needed', needed)
    await group.setRecovery(phrase)
    expect(await members[2].status()).toMatchObject({
      recovery: group.recoveryFingerprint(phrase),
      notBackedUp: group.keys(),
    })
    const backup = await group.backup()
    expect((await group.status()).notBackedUp).toEqual([])

    const later = await joined(devices[0])
    await group.reshare({ add: [later.device] })
    const [early, late] = [await group.encrypt('early'), await (await later.group).encrypt('late')]
    const [batch, signature] = [await group.encryptBatch(['a', 'b'], { scheme: 'atse' }), await group.sign('message')]
    const unsaved = await group.createKey({ scheme: 'dise', name: 'unsaved' })
    expect(needed.mock.calls.map(([{ detail }]) => detail.keys.length)).toEqual([group.keys().length - 1, 1])
    expect(await group.verifyBackup(backup, ` ${phrase.toUpperCase().replaceAll(' ', '\n')} `)).toEqual({
      epoch: 2,
      keys: group.keys().slice(0, -1),
      missingKeys: [unsaved],
      badHolders: [],
    })
    await Promise.all([close(), later.device.close()])

    const approve = vi.fn(() => true)
    const laptop = await open()
    const phone = await joined(laptop, { approve })
    const restored = await laptop.restoreGroup({ backup, phrase, threshold: 2, members: [phone.device] })
    expect([text(await restored.decrypt(early)), text(await restored.decrypt(late))]).toEqual(['early', 'late'])
    expect(approve.mock.calls.map(([{ items }]) => items[0].authorKnown)).toEqual([true, false])
    expect((await restored.decryptBatch(batch)).map(text)).toEqual(['a', 'b'])
    expect(await (await phone.group).sign('message')).toEqual(signature)
  })

  it('needs every holder, and says what is wrong with a phrase or a file', async () => {
    const approve = vi.fn(() => true)
    const { members, devices } = await groupOf(2, [{}, {}, { approve }])
    const [group] = members
    const phrase = generateRecoveryPhrase()
    await group.setRecovery(phrase)
    approve.mockReturnValueOnce(false)
    await expect(group.backup()).rejects.toEqual(expect.objectContaining({ code: 'DENIED', devices: [devices[2].id] }))
    const backup = await group.backup()
    for (const [file, words, expected] of [
      [backup, generateRecoveryPhrase(), failure('INVALID_CIPHERTEXT', /phrase/)],
      [backup, phrase.replace(/^\w+/, 'sesame'), failure('INVALID_INPUT', /word 1 is not/)],
      [backup, 'abandon '.repeat(24), failure('INVALID_INPUT', /out of order/)],
      [backup, phrase.replace(/^\w+/, ''), failure('INVALID_INPUT', /23 words/)],
      [backup.subarray(0, -1), phrase, failure('INVALID_CIPHERTEXT')],
      [new Uint8Array(0), phrase, failure('INVALID_INPUT', /not a Quorate backup/)],
    ]) {
      await expect(group.verifyBackup(file, words)).rejects.toEqual(expected)
    }
    const [another] = (await groupOf(2, [{}, {}])).members
    await expect(another.verifyBackup(backup, phrase)).rejects.toEqual(failure('INVALID_INPUT', /another group/))
  })
})
