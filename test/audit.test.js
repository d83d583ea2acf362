import { createHash, generateKeyPairSync, sign, verify } from 'node:crypto'

import { afterEach, describe, expect, it, vi } from 'vitest'

import { AuditLog } from '../ts/audit/log.js'
import { verifyAuditLog } from '../ts/audit/verify.js'
import { deviceIdFromKey } from '../ts/engine/device-id.js'
import { memoryStorage } from '../ts/storage/memory.js'
import { failure } from './helpers/failure.js'

const sha256 = (data) => createHash('sha256').update(data).digest('hex')

function newHolder() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519')
  const device = deviceIdFromKey(publicKey.export({ type: 'spki', format: 'der' }).subarray(-32))
  return { publicKey, device, sign: async (statement) => sign(null, statement, privateKey) }
}

const holder = newHolder()
const { device } = holder
const maxBytes = 2 ** 20

const request = (label, fields) => ({
  id: 'r',
  group: 'aa',
  from: device,
  operation: 'decrypt',
  items: [{ label }],
  ...fields,
})
const labelsIn = (text) => verifyAuditLog(text, { device }).entries.map(({ items }) => items[0].label)

async function newLog(options) {
  const store = await memoryStorage().open()
  return { store, log: await AuditLog.open({ store, ...holder, ...options }) }
}

/** An export of six entries in three segments. */
async function sampleExport() {
  const { log } = await newLog({ maxBytes })
  for (let index = 0; index < 6; index++) log.record(request(`${index}`.repeat(17_000)), 'answered')
  return log.export()
}

afterEach(() => vi.useRealTimers())

describe('the audit log', () => {
  it('says what was answered and refused, with no message or context', async () => {
    const { log } = await newLog()
    expect(verifyAuditLog(await log.export(), { device })).toMatchObject({ device, dropped: 0, entries: [] })
    const message = Buffer.from('pay the rent')
    log.record(request('a\n{"index":9}\u2028é'), 'answered')
    log.record(
      request('', { operation: 'sign', items: [{ message }], context: { note: 'private' } }),
      'refused',
      'DENIED',
    )
    const text = await log.export()
    expect(text).not.toMatch(/rent|private|"data"/)
    expect(verifyAuditLog(Buffer.from('\uFEFF' + text.replaceAll('\n', '\r\n')), { device }).entries).toMatchObject([
      {
        index: 0,
        outcome: 'answered',
        operation: 'decrypt',
        from: device,
        items: [{ label: 'a\n{"index":9}\u2028é' }],
      },
      { index: 1, outcome: 'refused', reason: 'DENIED', items: [{ message: { sha256: sha256(message), length: 12 } }] },
    ])
  })

  it('follows the documented format', async () => {
    const { log } = await newLog()
    log.record(request('a'), 'answered')
    const lines = (await log.export()).split(/(?<=\n)/)
    const [opening, , seal, end] = lines.map((line) => JSON.parse(line))
    const signed = (text, signature) => verify(null, Buffer.from(text), holder.publicKey, Buffer.from(signature, 'hex'))
    expect(opening).toEqual({ format: 'quorate-audit', version: 1, device, previous: '0'.repeat(64) })
    expect(seal.hash).toBe(sha256(opening.previous + lines[1]))
    expect(signed(`quorate/audit/1/seal ${seal.hash}`, seal.signature)).toBe(true)
    expect(signed(`quorate/audit/1/export ${opening.previous} ${seal.hash} ${end.exported}`, end.signature)).toBe(true)
  })

  it('stores a burst in one write within 100 ms, and carries the chain over a restart', async () => {
    vi.useFakeTimers()
    const { store, log } = await newLog()
    const set = vi.spyOn(store, 'set')
    for (const label of ['a', 'é']) log.record(request(label), 'answered')
    await vi.advanceTimersByTimeAsync(99)
    expect(set).toHaveBeenCalledOnce()

    const restarted = await AuditLog.open({ store, ...holder })
    restarted.record(request('c'), 'answered')
    await restarted.close()
    expect(labelsIn(await (await AuditLog.open({ store, ...holder })).export())).toEqual(['a', 'é', 'c'])
  })

  it('keeps entries that arrive during a write, or whose write fails', async () => {
    const errors = []
    const { store, log } = await newLog({ onError: (error) => errors.push(error.message) })
    const { set } = store
    vi.spyOn(store, 'set')
      .mockRejectedValueOnce(new Error('no space left'))
      .mockImplementationOnce((...args) => (log.record(request('b'), 'answered'), set(...args)))
    log.record(request('a'), 'answered')
    await vi.waitFor(() => expect(errors).toEqual(['no space left']))
    await log.flush()
    expect(labelsIn(await log.export())).toEqual(['a', 'b'])
  })

  it.each([10, 1000])('stays within its size and still verifies, flushed every %i entries', async (flushEvery) => {
    const { store, log } = await newLog({ maxBytes })
    for (let index = 0; index < 600; index++) {
      log.record(request('é'.repeat(2500)), 'answered')
      if (index % flushEvery === 0) await log.flush()
    }
    const { dropped, entries } = verifyAuditLog(await log.export(), { device })
    expect(dropped + entries.length).toBe(600)
    const values = await Promise.all((await store.list()).map((name) => store.get(name)))
    expect(Buffer.concat(values).length / maxBytes).toBeCloseTo(1, 1)
  })

  it('is not emptied by one huge request', async () => {
    const { log } = await newLog({ maxBytes })
    log.record(request('first'), 'answered')
    log.record(request('', { items: Array(100_000).fill({ label: 'x'.repeat(100) }) }), 'refused')
    const { dropped, entries } = verifyAuditLog(await log.export(), { device })
    expect([dropped, entries[1].items.length + entries[1].omittedItems]).toEqual([0, 100_000])
  })

  it('does not sign on from entries that were changed in the store', async () => {
    const { store, log } = await newLog()
    log.record(request('a'), 'answered')
    await log.close()
    const stored = Buffer.from(await store.get('audit/0')).toString()
    await store.set('audit/0', Buffer.from(stored.replace('answered', 'refused')))
    await expect(AuditLog.open({ store, ...holder })).rejects.toEqual(failure('STORAGE', /audit/))
  })
})

describe('verifyAuditLog', () => {
  const rejects = (text, options = { device }) =>
    expect(() => verifyAuditLog(text, options)).toThrow(failure('INVALID_INPUT'))

  it('rejects a changed, repeated or missing entry, and a log cut at either end', async () => {
    const lines = (await sampleExport()).trimEnd().split('\n')
    expect([lines.length, labelsIn(lines.join('\n')).length]).toEqual([11, 6])
    for (const [at, line] of lines.entries()) {
      const withLine = (...replacement) => lines.toSpliced(at, 1, ...replacement).join('\n')
      rejects(withLine(line.replace(/.(?=.{20}$)/, (character) => (character === '7' ? '8' : '7'))))
      rejects(withLine(line.replace('{', '{"extra":1,')))
      rejects(withLine(line, line))
      if (line.startsWith('{"index"')) rejects(withLine())
      rejects(lines.slice(0, at).join('\n'))
    }
    rejects([...lines.slice(0, 7), lines[10]].join('\n'))
    rejects([lines[0].replace('0'.repeat(64), JSON.parse(lines[3]).hash), ...lines.slice(4)].join('\n'))
  })

  it("rejects another device's log, and things that are not logs", async () => {
    const text = await sampleExport()
    const other = newHolder().device
    rejects(text, { device: other })
    rejects(text.replace(device, other), { device: other })
    rejects(text, {})
    for (const junk of ['null', '{}', '[]\n[]', 7]) rejects(junk)
    const later = text.replace('"version":1', '"version":2')
    expect(() => verifyAuditLog(later, { device })).toThrow(failure('UNSUPPORTED_VERSION'))
  })
})
