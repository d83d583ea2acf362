import { createHash, randomBytes } from 'node:crypto'
import { Readable } from 'node:stream'

import { aesCircuit, buildCircuit, parseCircuit, sha256Circuit } from 'quorate/garbled'
import { describe, expect, it } from 'vitest'

import { aes, hex } from './support.js'

const AND = '1 3\n2 1 1\n1 1\n\n2 1 0 1 2 AND\n'
const failure = (code, words) => expect.objectContaining({ code, message: expect.stringContaining(words) })

describe('parseCircuit', () => {
  it('reads text, bytes and streams alike, with CRLF, blank lines or a byte order mark', async () => {
    const plain = await parseCircuit(AND)
    expect(plain).toMatchObject({ inputs: [1, 1], outputs: [1], gates: 1, andGates: 1 })
    expect([0, 1].map((bit) => plain.evaluate([1, bit])[0][0])).toEqual([0, 1])
    const messy = `\ufeff\r\n${AND.replaceAll('\n', ' \r\n\r\n')}`
    const byteByByte = Readable.from([...Buffer.from(messy)].map((byte) => Uint8Array.of(byte)))
    for (const source of [messy, Buffer.from(messy), byteByByte, new Blob([messy]).stream()]) {
      expect((await parseCircuit(source)).hash).toBe(plain.hash)
    }
  })

  it('names the line of a fault', async () => {
    await expect(parseCircuit(AND.replace('AND', 'NAND'))).rejects.toEqual(
      failure('INVALID_INPUT', 'Line 5 of the circuit: "NAND"'),
    )
    await expect(parseCircuit(AND.slice(0, -14))).rejects.toEqual(
      failure('INVALID_INPUT', 'ends after 0 of its 1 gates'),
    )
    await expect(parseCircuit(randomBytes(4096))).rejects.toEqual(failure('INVALID_INPUT', 'Line '))
    await expect(parseCircuit(7)).rejects.toEqual(failure('INVALID_INPUT', 'must be text'))
  })

  it('refuses an oversized circuit without reading on', async () => {
    let pieces = 0
    async function* endless(first, next) {
      for (yield first; ; pieces++) yield next
    }
    const huge = endless('\n9000000 9000002\n', '2 1 0 1 2 AND\n')
    await expect(parseCircuit(huge)).rejects.toEqual(failure('LIMIT_EXCEEDED', 'Line 2 of the circuit'))
    expect(pieces).toBe(0)
    await expect(parseCircuit(endless('1 3\n', '1 '.repeat(50_000)))).rejects.toEqual(
      failure('LIMIT_EXCEEDED', 'Line 2 '),
    )
    expect(pieces).toBeLessThan(12)
  })

  it('stops at its signal, even while the source is silent', async () => {
    const silent = new ReadableStream()
    await expect(parseCircuit(silent, { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({ code: 'ABORTED' })
  })
})

describe('buildCircuit', () => {
  it('has the arithmetic of unsigned integers, at any width', async () => {
    const mask = (1n << 70n) - 1n
    const operations = {
      add: (a, b) => (a + b) & mask,
      subtract: (a, b) => (a - b) & mask,
      multiply: (a, b) => (a * b) & mask,
      xor: (a, b) => a ^ b,
      and: (a, b) => a & b,
      or: (a, b) => a | b,
      equal: (a, b) => BigInt(a === b),
      lessThan: (a, b) => BigInt(a < b),
      greaterThan: (a, b) => BigInt(a > b),
      min: (a, b) => (a < b ? a : b),
      max: (a, b) => (a < b ? b : a),
    }
    const circuit = await buildCircuit((c) => {
      const [a, b] = [c.input(70), c.input(70)]
      const wiring = [
        c.not(a),
        c.shiftLeft(a, 9),
        c.shiftRight(a, 9),
        c.slice(a, 3, 11),
        c.concat(a, b),
        c.resize(a, 4),
        c.resize(a, 99),
      ]
      return [...Object.keys(operations).flatMap((name) => [c[name](a, b), c[name](5, b)]), ...wiring]
    })
    const samples = [0n, 5n, mask, 0x2b_1234_5678_9abc_def0n, 0x2b_1234_5678_9abc_def1n]
    for (const [a, b] of samples.flatMap((a) => samples.map((b) => [a, b]))) {
      const wiring = [a ^ mask, (a << 9n) & mask, a >> 9n, (a >> 3n) & 0xffn, (a << 70n) | b, a & 15n, a]
      const expected = [
        ...Object.values(operations).flatMap((operation) => [operation(a, b), operation(5n, b)]),
        ...wiring,
      ]
      expect(circuit.evaluate([a, b]).map((value) => BigInt(`0x${hex(value)}`))).toEqual(expected)
    }
  })

  it.each([128, 256])('makes AES-%i', async (bits) => {
    const [circuit, key, block] = [await aesCircuit(bits), randomBytes(bits / 8), randomBytes(16)]
    expect(hex(circuit.evaluate([key, block])[0])).toBe(hex(aes(key, block)))
    expect(hex((await parseCircuit(circuit.toBristol())).evaluate([key, block])[0])).toBe(hex(aes(key, block)))
  })

  it.each([1, 55, 56, 64, 120])('makes SHA-256 of %i bytes', async (length) => {
    const message = randomBytes(length)
    expect(hex((await sha256Circuit(length)).evaluate([message])[0])).toBe(
      createHash('sha256').update(message).digest('hex'),
    )
  })

  it('says what is wrong with a description', async () => {
    let foreign, ended
    await buildCircuit((c) => (foreign = (ended = c).input(8)))
    for (const [describe, code, words] of [
      [(c) => c.add(c.input(8), c.input(9)), 'INVALID_INPUT', '8 and 9 bits'],
      [(c) => c.add(c.input(8), 256), 'INVALID_INPUT', 'from 0 to 2^8 - 1'],
      [(c) => c.add(c.input(8), foreign), 'INVALID_INPUT', 'a word of this circuit'],
      [(c) => c.select(c.input(2), c.input(8), 0), 'INVALID_INPUT', 'one bit, not 2'],
      [(c) => c.aes(c.input(192), c.input(128)), 'INVALID_INPUT', '128 or 256 bits'],
      [(c) => c.constant(1, 1), 'INVALID_INPUT', 'at least one input'],
      [async (c) => c.input(1), 'INVALID_INPUT', 'not a Promise'],
      [(c) => [c.input(2 ** 17), c.input(1)], 'LIMIT_EXCEEDED', '131072 bits in all'],
      [(c) => c.multiply(c.input(2048), 3), 'LIMIT_EXCEEDED', '1024 bits'],
      [(c) => c.sha256(c.input(2 ** 17)), 'LIMIT_EXCEEDED', '8388608 gates'],
      [() => ended.input(1), 'CLOSED', 'until its function returns'],
    ]) {
      await expect(buildCircuit(describe)).rejects.toEqual(failure(code, words))
    }
  })

  it('refuses values that do not fit, and a closed circuit', async () => {
    const circuit = await buildCircuit((c) => c.input(12))
    expect(hex(circuit.evaluate([0xabc])[0])).toBe('0abc')
    for (const value of [4096, -1, 1.5, Uint8Array.of(16, 0), Uint8Array.of(1), null]) {
      expect(() => circuit.evaluate([value])).toThrow(failure('INVALID_INPUT', 'Input 0'))
    }
    circuit.close()
    expect(() => circuit.evaluate([1])).toThrow(failure('CLOSED', 'closed'))
  })
})
