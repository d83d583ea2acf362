import { createHash, randomBytes } from 'node:crypto'

import { createTestGroup } from 'quorate/testing'
import { afterAll, beforeAll, beforeEach, expect, it, vi } from 'vitest'

import { groupOf, person } from '../helpers/devices.js'
import { rejects } from '../helpers/failure.js'

const PART = 4 * 2 ** 20
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex')

/** Sends `bytes` through `transform` in chunks, and pushes what comes out onto `output`. */
async function through(transform, bytes, chunk = 65_536, output = []) {
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunk) }, (_, at) =>
    bytes.subarray(at * chunk, (at + 1) * chunk),
  )
  await ReadableStream.from(chunks)
    .pipeThrough(transform)
    .pipeTo(new WritableStream({ write: (piece) => void output.push(piece) }))
  return Buffer.concat(output)
}

async function partsOf(group, bytes, options) {
  const pieces = []
  await through(group.encryptStream(options), bytes, PART, pieces)
  return Array.from({ length: pieces.length / 2 }, (_, at) => Buffer.concat(pieces.slice(2 * at, 2 * at + 2)))
}

const approve = vi.fn(() => true)
let test, a, b
beforeAll(async () => {
  test = await createTestGroup({ size: 2, device: { approve } })
  ;[a, b] = test.members
})
beforeEach(() => approve.mockClear())
afterAll(() => test.close())

it.each([
  [0, 1],
  [1500, 1],
  [PART, 100_000],
  [PART + 1, 2 * PART],
  [2 * PART + 2000, 65_536],
])('round-trips %i bytes in chunks of %i, under one approval', async (size, chunk) => {
  const message = randomBytes(size)
  const options = { label: 'video', associatedData: 'v1' }
  const sealed = await through(a.encryptStream(options), message, chunk)
  expect(await b.inspect(sealed)).toMatchObject({ kind: 'stream', label: 'video' })
  expect(sha256(await through(b.decryptStream(options), sealed, chunk))).toBe(sha256(message))
  expect(approve.mock.calls.map(([{ items }]) => items)).toMatchObject([[{ kind: 'stream', label: 'video' }]])
})

it('fails when cut, reordered, spliced, extended or damaged, and releases only authentic parts', async () => {
  const message = randomBytes(2 * PART + 10)
  const [[first, second, last], other] = [await partsOf(a, message), await partsOf(a, message)]
  const flipped = second.with(PART, second[PART] ^ 1)
  const cases = [
    [],
    [first],
    [first, second],
    [first, second, last.subarray(0, -1)],
    [first, last],
    [second, first, last],
    [first, other[1], last],
    [first, flipped, last],
    [first, second, last, last],
    [first, second, last, Uint8Array.of(0)],
  ]
  for (const parts of cases) {
    const output = []
    await rejects(through(b.decryptStream(), Buffer.concat(parts), PART, output), 'INVALID_CIPHERTEXT')
    const released = Buffer.concat(output)
    expect(released.equals(message.subarray(0, released.length))).toBe(true)
    if (parts[1] !== second) expect(released.length).toBeLessThanOrEqual(PART)
  }
})

it('keeps streams and messages apart, and checks what was expected', async () => {
  const sealed = await through(a.encryptStream({ label: 'x' }), randomBytes(5))
  await rejects(b.decrypt(sealed), 'INVALID_CIPHERTEXT', /decryptStream/)
  await rejects(through(b.decryptStream(), await a.encrypt('x')), 'INVALID_CIPHERTEXT', /single message/)
  await rejects(through(b.decryptStream({ label: 'y' }), sealed), 'INVALID_CIPHERTEXT', /label/)
  await rejects(through(b.decryptStream({ associatedData: 'y' }), sealed), 'INVALID_CIPHERTEXT', /associated/)
})

it('asks again for another stream, even under the same requestId', async () => {
  const [one, two] = [await partsOf(a, randomBytes(PART + 1)), await partsOf(a, randomBytes(1))]
  const unfinished = b.decryptStream({ requestId: 'same' })
  await Promise.all([unfinished.writable.getWriter().write(one[0]), unfinished.readable.getReader().read()])
  await through(b.decryptStream({ requestId: 'same' }), two[0])
  expect(approve).toHaveBeenCalledTimes(2)
})

it('withdraws its prompt when aborted', async () => {
  const phone = person()
  const { members } = await groupOf(2, [{}, { approve: phone.approve }])
  const sealed = await through(members[0].encryptStream(), randomBytes(5))
  const controller = new AbortController()
  const aborted = rejects(through(members[0].decryptStream({ signal: controller.signal }), sealed), 'ABORTED')
  const { request } = await phone.prompted()
  controller.abort()
  await aborted
  await vi.waitUntil(() => request.signal.aborted)
})
