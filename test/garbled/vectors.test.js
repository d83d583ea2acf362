import { createHash, randomBytes } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { join } from 'node:path'

import { parseCircuit } from 'quorate/garbled'
import { createTestGroup } from 'quorate/testing'
import { afterAll, beforeAll, expect, it } from 'vitest'

import { describeVectors } from '../helpers/vectors.js'
import { aes, bytes, computeAll, hex } from './support.js'

const SHA256_IV = bytes('6a09e667bb67ae853c6ef372a54ff53a510e527f9b05688c1f83d9ab5be0cd19')
const [KEY, BLOCK] = [bytes('000102030405060708090a0b0c0d0e0f'), bytes('00112233445566778899aabbccddeeff')]
const CIPHERTEXT = '69c4e0d86a7b0430d8cdb78070b4c55a'
const FACTORS = [bytes('0123456789abcdef'), bytes('fedcba9876543219')]

function arithmetic(answer, operation) {
  const [a, b] = [randomBytes(8), randomBytes(8)]
  const result = BigInt.asUintN(64, operation(a.readBigUInt64BE(), b.readBigUInt64BE()))
  return [
    [FACTORS, answer],
    [[a, b], result.toString(16).padStart(16, '0')],
  ]
}

function ciphers(order) {
  const [key, block] = [randomBytes(16), randomBytes(16)]
  return [
    [order(KEY, BLOCK), CIPHERTEXT],
    [order(key, block), hex(aes(key, block))],
  ]
}

function digests(name, ...state) {
  return [Buffer.from('abc'), randomBytes(55)].map((message) => {
    const block = Buffer.concat([message, Buffer.of(0x80)], 64)
    block[name === 'md5' ? 'writeBigUInt64LE' : 'writeBigUInt64BE'](BigInt(8 * message.length), 56)
    return [[block, ...state], createHash(name).update(message).digest('hex')]
  })
}

const FOLDERS = {
  'bristol-fashion': {
    'adder64.txt': arithmetic('0000000000000008', (a, b) => a + b),
    'mult64.txt': arithmetic('2c744933bc6bca57', (a, b) => a * b),
    'aes_128.txt': ciphers((key, block) => [key, block]),
    'sha256.txt': digests('sha256', SHA256_IV),
  },
  'bristol-old': {
    'AES-non-expanded.txt': ciphers((key, block) => [block, key]),
    'md5.txt': digests('md5'),
    'sha-1.txt': digests('sha1'),
    'sha-256.txt': digests('sha256'),
  },
}

for (const [folder, files] of Object.entries(FOLDERS)) {
  describeVectors(folder, (directory) => {
    let group
    beforeAll(async () => void (group = await createTestGroup()))
    afterAll(() => group.close())

    it.each(Object.keys(files))('%s gives its known answer and a random one, among three devices', async (file) => {
      const circuit = await parseCircuit(createReadStream(join(directory, file)))
      for (const [round, [values, answer]] of files[file].entries()) {
        const inputs = [{}, {}, {}]
        values.forEach((value, at) => (inputs[(at + 2 * round) % 3][at] = value))
        const outputs = await Promise.all(computeAll(group.members, { circuit, evaluator: group.devices[2] }, inputs))
        expect(outputs.map((each) => each.map(hex))).toEqual([[answer], [answer], [answer]])
      }
    })
  })
}
