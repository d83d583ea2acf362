import { randomBytes } from 'node:crypto'
import { inspect } from 'node:util'

import { createDise } from 'quorate/dise'
import { describe, expect, it } from 'vitest'

import { failure, rejects } from './helpers/failure.js'

const dise = await createDise()
const text = (bytes) => new TextDecoder().decode(bytes)
const dealt = (options) => dise.deal(options).map(dise.party)

/** The first of `quorum` asks the rest. */
async function run(operation, [own, ...helpers], items, options, spoil = () => {}) {
  const job = await own[operation](items, { helpers: helpers.map(({ index }) => index), ...options })
  const answers = await Promise.all(helpers.map((helper) => helper.answer(job.request, { from: own.index, operation })))
  spoil(answers)
  return job.finish(answers)
}

describe.each(['pedersen', 'equality', 'ddh', 'symmetric'])('%s', (dprf) => {
  const [a, b, c, d, e] = dealt({ threshold: 3, size: 5, dprf })

  it('decrypts with one quorum what another encrypted', async () => {
    const messages = ['', 'short', 'x'.repeat(5000)]
    const sealed = await run('encrypt', [a, b, c], messages, { associatedData: 'v1' })
    expect((await run('decrypt', [e, d, b], sealed, { associatedData: 'v1' })).map(text)).toEqual(messages)
    await rejects(run('decrypt', [e, d, b], sealed), 'INVALID_CIPHERTEXT', /associated data/)
    expect([await run('encrypt', [a, b, c], []), e.dprf]).toEqual([[], dprf])
  })

  it('packs messages, each of which also opens alone', async () => {
    const count = dprf === 'symmetric' ? 3000 : 100
    const packed = { bytes: new Uint8Array(randomBytes(32 * count)), length: 32 }
    const sealed = await run('encrypt', [c, a, e], packed)
    expect(await run('decrypt', [b, c, d], sealed)).toEqual(packed)
    expect(await run('decrypt', [a, b, c], [sealed.bytes.subarray(-sealed.length)])).toEqual([
      packed.bytes.subarray(-32),
    ])
  })

  it('refuses any flipped byte or cut', async () => {
    const [sealed] = await run('encrypt', [a, b, c], ['hi'])
    const damaged = Array.from(sealed, (byte, at) => sealed.with(at, byte ^ (1 << (at % 8))))
    for (const bad of [...damaged, sealed.subarray(0, -1), sealed.subarray(0, 40), new Uint8Array()])
      await rejects(run('decrypt', [a, b, c], [bad]), 'INVALID_CIPHERTEXT')
  })

  it('never decrypts wrongly with a false answer', async () => {
    const sealed = await run('encrypt', [a, b, c], ['one', 'two'])
    const swap = ([, { bytes }]) => bytes.copyWithin(0, 32, 64)
    const hasProofs = dprf === 'pedersen' || dprf === 'equality'
    await rejects(
      run('decrypt', [a, b, d], sealed, {}, swap),
      ...(hasProofs ? ['INVALID_MESSAGE', /party 4/] : ['INVALID_CIPHERTEXT']),
    )
  })
})

it('evaluates the bare function', async () => {
  const [a, b, c] = dealt({ threshold: 2, size: 3 })
  const values = await run('evaluate', [a, b], ['x', 'y', 'x'])
  expect(await run('evaluate', [c, b], ['y', 'x'])).toEqual([values[1], values[2]])
  expect(values[0]).not.toEqual(values[1])
})

it('names bad input, and shows no secret', async () => {
  for (const options of [
    { threshold: 1, size: 3 },
    { threshold: 4, size: 3 },
    { threshold: 2, size: 3, dprf: 'aes' },
  ]) {
    expect(() => dise.deal(options)).toThrow(failure('INVALID_INPUT'))
  }
  expect(() => dise.deal({ threshold: 2, size: 256 })).toThrow(failure('LIMIT_EXCEEDED'))
  expect(() => dise.deal({ threshold: 12, size: 24, dprf: 'symmetric' })).toThrow(failure('LIMIT_EXCEEDED', /2496144/))
  const [share] = dise.deal({ threshold: 2, size: 3, dprf: 'symmetric' })
  expect(() => dise.party(share.with(40, share[40] ^ 1))).toThrow(failure('INVALID_INPUT', /damaged/))

  const [[a, b], [, stranger]] = [dealt({ threshold: 2, size: 3 }), dealt({ threshold: 2, size: 3 })]
  for (const helpers of [[], [1], [2, 3], [0], [4], ['2'], undefined])
    await rejects(a.encrypt(['x'], { helpers }), 'INVALID_INPUT')
  await rejects(a.encrypt({ bytes: new Uint8Array(5), length: 2 }, { helpers: [2] }), 'INVALID_INPUT', /whole items/)
  await rejects(run('encrypt', [a, stranger], ['x']), 'INVALID_INPUT', /another key/)
  await rejects(
    run('encrypt', [a, b], ['x'], {}, (answers) => answers.pop()),
    'NO_QUORUM',
  )
  await rejects(b.answer(new Uint8Array(9), { from: 1, operation: 'encrypt' }), 'INVALID_MESSAGE')
  expect(inspect(a, { showHidden: true, breakLength: Infinity })).toBe(
    "Party { dprf: 'pedersen', threshold: 2, size: 3, index: 1 }",
  )
  a.close()
  await rejects(a.encrypt(['x'], { helpers: [2] }), 'CLOSED')
})
