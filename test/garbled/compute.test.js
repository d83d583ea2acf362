import { createHash, randomBytes } from 'node:crypto'

import { memory } from '@libp2p/memory'
import { noise } from '@libp2p/noise'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { aesCircuit, buildCircuit, compute, sha256Circuit } from 'quorate/garbled'
import { createTestGroup } from 'quorate/testing'
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest'

import { groupOf, person, sleep } from '../helpers/devices.js'
import { aes, computeAll, failures, hex, KIND, tap } from './support.js'

const INPUTS = [{ 0: 3 }, { 1: 4 }, { 2: 5 }]
const SUMS = [[Uint8Array.of(12)], [Uint8Array.of(12)], [Uint8Array.of(12)]]

let members, ids, close, sum, options
beforeAll(async () => {
  const group = await createTestGroup()
  ;({ members, close } = group)
  ids = group.devices.map(({ id }) => id)
  sum = await buildCircuit((c) => c.add(c.add(c.input(8), c.input(8)), c.input(8)))
  options = { circuit: sum, evaluator: ids[2] }
})
afterAll(() => close())

/** Five MiB of tables, in a chain of AND gates. */
const longCircuit = () =>
  buildCircuit((c) => {
    let [word, other] = [c.input(4096), c.input(4096)]
    for (let round = 0; round < 40; round++) word = c.and(word, other)
    return word
  })

async function startNode() {
  const transport = { transports: [memory()], connectionEncrypters: [noise()], streamMuxers: [yamux()] }
  const node = await createLibp2p({ addresses: { listen: [`/memory/${hex(randomBytes(8))}`] }, ...transport })
  onTestFinished(() => node.stop())
  return node
}

describe('compute', () => {
  it.each([128, 256])('encrypts with AES-%i, and sends under 400 kB in all', async (bits) => {
    let traffic = 0
    tap(({ head, body }) => void (traffic += JSON.stringify(head).length + body.length))
    const [circuit, key, block] = [await aesCircuit(bits), randomBytes(bits / 8), randomBytes(16)]
    const outputs = await Promise.all(computeAll(members, { circuit }, [{ 0: key }, undefined, { 1: block }]))
    expect(outputs.flat().map(hex)).toEqual(Array(3).fill(hex(aes(key, block))))
    expect(traffic).toBeGreaterThan(32 * circuit.andGates)
    expect(traffic).toBeLessThan(400_000)
  })

  it('hashes with SHA-256, and reports progress', async () => {
    const [circuit, message, fractions] = [await sha256Circuit(70), randomBytes(70), []]
    const own = compute(members[2], {
      id: 'job',
      circuit,
      inputs: [message],
      onProgress: (fraction) => fractions.push(fraction),
    })
    const outputs = await Promise.all([own, ...computeAll(members.slice(0, 2), { circuit }, [])])
    expect(outputs.flat().map(hex)).toEqual(Array(3).fill(createHash('sha256').update(message).digest('hex')))
    expect(fractions.length).toBeGreaterThan(4)
    expect(fractions).toEqual([...new Set(fractions)].sort())
    expect(fractions.at(-1)).toBe(1)
  })

  it('gives an output only to the parties chosen', async () => {
    const circuit = await buildCircuit((c) => {
      const [a, b] = [c.input(12), c.input(12)]
      return [c.lessThan(a, b), c.max(a, b), c.min(a, b)]
    })
    const outputs = { 1: [ids[0]], 2: [ids[2], { id: ids[1] }] }
    const results = await Promise.all(
      computeAll(members, { ...options, circuit, outputs }, [{}, { 0: 0x123 }, { 1: 0xabc }]),
    )
    expect(results.map((each) => each.map((value) => value && hex(value)))).toEqual([
      ['01', '0abc', undefined],
      ['01', undefined, '0123'],
      ['01', undefined, '0123'],
    ])
  })

  it('waits for parties that call later, in any order, under an id used before', async () => {
    for (const delays of [
      [0, 30, 60],
      [60, 0, 30],
      [30, 60, 0],
      [0, 0, 0],
      [0, 0, 0],
    ]) {
      const calls = members.map((member, at) =>
        sleep(delays[at]).then(() => compute(member, { id: 'job', ...options, inputs: INPUTS[at] })),
      )
      expect(await Promise.all(calls)).toEqual(SUMS)
    }
  })

  it('keeps runs apart, at once or back to back', async () => {
    const run = async (member, at, id) =>
      (await compute(member, { ...options, id, inputs: { [at]: Number(id) } }))[0][0]
    const names = Array.from({ length: 20 }, (_, at) => String(at))
    const together = await Promise.all(members.map((member, at) => Promise.all(names.map((id) => run(member, at, id)))))
    expect(together).toEqual(Array(3).fill(names.map((id) => 3 * id)))
    await Promise.all(
      members.map(async (member, at) => {
        for (let round = 0; round < 10; round++) expect(await run(member, at, '7')).toBe(21)
      }),
    )
  })

  it('copies its inputs at once', async () => {
    const input = Uint8Array.of(3)
    const calls = computeAll(members, options, [{ 0: input }, ...INPUTS.slice(1)])
    input[0] = 99
    expect(await Promise.all(calls)).toEqual(SUMS)
    expect(input[0]).toBe(99)
  })

  it('takes the largest input that a circuit may have', async () => {
    const [circuit, input] = [await buildCircuit((c) => c.not(c.input(2 ** 17))), randomBytes(2 ** 14)]
    const outputs = await Promise.all(computeAll(members, { ...options, circuit }, [{}, {}, { 0: input }]))
    expect(outputs.flat().map(hex)).toEqual(Array(3).fill(hex(input.map((byte) => ~byte))))
  })

  it('says what is wrong with a call, before any traffic', async () => {
    const sent = vi.fn()
    tap(sent)
    const stranger = '12D3KooWDpJ7As7BWAwRMfu1VU2WCqNjvq387JEYKDBj4kx6nXTN'
    for (const [wrong, words] of [
      [{ id: undefined }, 'id must be a string'],
      [{ circuit: Promise.resolve(sum) }, 'not a Promise'],
      [{ inputs: { 3: 1 } }, 'from 0 to 2'],
      [{ inputs: new Map([[0, 1]]) }, 'plain object'],
      [{ inputs: { 0: Uint8Array.of(1, 2) } }, '1 bytes long, not 2'],
      [{ input: {} }, 'not an option'],
      [{ parties: [ids[0], ids[1], ids[1]] }, '3 different members'],
      [{ parties: [ids[0], ids[2], stranger] }, 'a member of the group'],
      [{ outputs: { 0: [stranger] } }, 'one of the three parties'],
    ]) {
      await expect(compute(members[0], { id: 'job', ...options, ...wrong })).rejects.toThrow(words)
    }
    expect(sent).not.toHaveBeenCalled()
  })

  it('fails on all three if they differ on the circuit or the inputs', async () => {
    const other = await buildCircuit((c) => c.xor(c.xor(c.input(8), c.input(8)), c.input(8)))
    const odd = compute(members[2], { id: 'job', ...options, circuit: other, inputs: INPUTS[2] })
    for (const error of await failures([odd, ...computeAll(members.slice(0, 2), options, INPUTS)])) {
      expect(error).toMatchObject({ code: 'INVALID_INPUT', message: expect.stringContaining('different circuit') })
    }
    for (const error of await failures(computeAll(members, options, [{ 0: 1 }, { 1: 1 }, {}]))) {
      expect(error.message).toContain('None of the three parties gave input 2')
    }
  })
})

describe('a cheat', () => {
  it.each([
    ['garblers that disagree', 0, KIND.tables, 'garblers disagree'],
    ['a wrong opening', 1, KIND.openings, 'not committed to'],
    ["a flipped share of the evaluator's input", 2, KIND.shares, 'changed its share'],
  ])('is caught: %s', async (_, cheat, target, words) => {
    tap(({ from, kind, body }) => void (from === ids[cheat] && kind === target && (body[body.length - 1] ^= 1)))
    for (const error of await failures(computeAll(members, options, INPUTS))) {
      expect(error).toMatchObject({ code: 'INVALID_MESSAGE', message: expect.stringContaining(words) })
    }
  })

  it('is caught: a forged output label', async () => {
    tap(({ kind, body }) => void (kind === KIND.output && (body[body.length - 1] ^= 1)))
    const [first, second, evaluator] = computeAll(members, options, INPUTS)
    for (const error of await failures([first, second])) {
      expect(error).toMatchObject({
        code: 'INVALID_MESSAGE',
        devices: [ids[2]],
        message: expect.stringContaining('forged'),
      })
    }
    await evaluator.catch(() => undefined)
  })

  it('cannot make another hold more than 4 MiB', async () => {
    const second = ids.slice(0, 2).sort()[1]
    // The evaluator reads from the first garbler first, so what the second sends meanwhile must wait.
    const { inject } = tap(({ from, to, head, kind, network }) => {
      if (to !== ids[2] || kind !== KIND.hello) return true
      for (let number = 0; from === second && number < 6; number++)
        inject(network, to, { ...head, number }, new Uint8Array(2 ** 20))
      return false
    })
    const [, , error] = await failures(computeAll(members, options, INPUTS))
    expect(error).toMatchObject({
      devices: [second],
      message: expect.stringContaining('more than the protocol allows'),
    })
  })
})

describe('an unreliable party', () => {
  it('that never calls gives a timeout that names it', async () => {
    for (const error of await failures(computeAll(members.slice(0, 2), { ...options, timeout: 200 }, INPUTS))) {
      expect(error).toMatchObject({
        code: 'UNREACHABLE',
        devices: expect.arrayContaining([ids[2]]),
        message: expect.stringContaining('timed out'),
      })
    }
  })

  it.each([
    [0, KIND.seed],
    [1, KIND.tables],
    [2, KIND.output],
  ])('that vanishes midway gives a timeout: party %i', async (lost, last) => {
    let isGone = false
    tap(({ from, to, kind }) => !((isGone ||= from === ids[lost] && kind === last) && [from, to].includes(ids[lost])))
    const calls = computeAll(members, { ...options, timeout: 600 }, INPUTS)
    const own = calls.splice(lost, 1)[0].catch(() => undefined)
    for (const error of await failures(calls)) {
      expect(error).toMatchObject({
        code: 'UNREACHABLE',
        devices: expect.arrayContaining([ids[lost]]),
        message: expect.stringContaining('timed out'),
      })
    }
    await own
  })

  it('that aborts tells the others at once', async () => {
    const leaving = new AbortController()
    tap(({ kind }) => void (kind === KIND.seed && leaving.abort()))
    const own = compute(members[2], { id: 'job', ...options, inputs: INPUTS[2], signal: leaving.signal })
    const errors = await failures([own, ...computeAll(members.slice(0, 2), { ...options, timeout: 600_000 }, INPUTS)])
    expect(errors.map(({ code }) => code)).toEqual(['ABORTED', 'UNREACHABLE', 'UNREACHABLE'])
  })

  it('that reads slowly holds the garblers back', async () => {
    const circuit = await longCircuit()
    let [isDeaf, sent] = [true, 0]
    tap(({ from, head, kind, body }) => {
      if (from === ids[0] && kind === KIND.tables) sent += body.length
      return !(isDeaf && from === ids[2] && head.type === 'beat' && head.read > 0)
    })
    const [a, b] = [randomBytes(512), randomBytes(512)]
    const calls = computeAll(members, { ...options, circuit }, [{ 0: a }, { 1: b }, {}])
    await vi.waitUntil(() => sent > 0, { timeout: 20_000 })
    await sleep(300)
    expect(sent).toBeLessThan(1.5 * 2 ** 20)
    isDeaf = false
    expect(hex((await Promise.all(calls))[2][0])).toBe(hex(a.map((byte, at) => byte & b[at])))
    expect(sent).toBeGreaterThan(2.5 * 2 ** 20)
  })
})

describe('in a group', () => {
  it('carries on after connections break', async () => {
    const nodes = await Promise.all([0, 1, 2].map(startNode))
    const group = await groupOf(
      2,
      nodes.map((libp2p) => ({ libp2p })),
    )
    const breaks = new Set([KIND.hello, KIND.tables, KIND.output])
    tap(({ from, kind }) => {
      if (!breaks.delete(kind)) return true
      const node = nodes[group.devices.findIndex(({ id }) => id === from)]
      setTimeout(() => node.getConnections().forEach((connection) => connection.abort(new Error('Unplugged.'))))
      return false
    })
    expect(await Promise.all(computeAll(group.members, { circuit: sum }, INPUTS))).toEqual(SUMS)
    expect(breaks.size).toBe(0)
  })

  it('asks the policy once all agree, and waits for a person beyond the timeout', async () => {
    const owner = person()
    const { members, devices } = await groupOf(2, [{ approve: undefined }, { approve: owner.approve }, {}])
    const [first, second, third] = devices.map(({ id }) => id)
    const settings = { circuit: sum, outputs: { 0: [first] }, timeout: 400 }
    const calls = computeAll(members, settings, INPUTS)
    const { request, decide } = await owner.prompted()
    expect(request).toMatchObject({
      operation: 'compute',
      items: [{ label: 'job', circuit: sum.hash, inputs: [first, second, third], outputs: [[first]] }],
    })
    await sleep(1000)
    decide(true)
    expect(await Promise.all(calls)).toEqual([SUMS[0], [undefined], [undefined]])

    const refused = failures(computeAll(members, settings, INPUTS))
    ;(await owner.prompted(2)).decide(false)
    for (const error of await refused)
      expect(error).toMatchObject({ code: 'DENIED', devices: expect.arrayContaining([second]) })
  })

  it('runs among three of four, and never with a revoked member', async () => {
    const { members, devices } = await groupOf(2, [{}, {}, {}, {}])
    await expect(compute(members[0], { id: 'job', circuit: sum })).rejects.toThrow('has 4 members')
    const settings = { circuit: sum, parties: devices.slice(1) }
    expect(await Promise.all(computeAll(members.slice(1), settings, INPUTS))).toEqual(SUMS)

    const waiting = failures(computeAll(members.slice(1, 3), { ...settings, timeout: 600_000 }, INPUTS))
    await members[0].reshare({ remove: [devices[3].id] })
    for (const error of [...(await waiting), ...(await failures(computeAll(members.slice(1, 3), settings, INPUTS)))]) {
      expect(error).toMatchObject({ code: 'DENIED', devices: expect.arrayContaining([devices[3].id]) })
    }
  })

  it('ends a call when its device closes, and refuses a second of the same id', async () => {
    const { members, devices } = await groupOf(2, [{}, {}, {}])
    const call = () => compute(members[0], { id: 'job', circuit: sum, timeout: 600_000 })
    const waiting = failures([call()])
    await expect(call()).rejects.toThrow('under way')
    await devices[0].close()
    expect(await waiting).toMatchObject([{ code: 'CLOSED' }])
  })
})
