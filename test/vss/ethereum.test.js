import { readFileSync } from 'node:fs'
import { join } from 'node:path'

import { hexToBytes } from '@noble/hashes/utils.js'
import { createPlayer, generateKey, loadKzg, memoryChannels } from 'quorate/vss'
import { beforeAll, describe, expect, it } from 'vitest'

import { failure } from '../helpers/failure.js'
import { describeVectors } from '../helpers/vectors.js'
import { expectWorkingKey, range, scalars, toBytes } from './support.js'

describeVectors('kzg', (directory) => {
  const read = (name) => JSON.parse(readFileSync(join(directory, name), 'utf8'))
  const [setup, cases] = [read('trusted_setup.json'), read('verify_kzg_proof.json')]
  const bytes = (text) => hexToBytes(text.slice(2))

  describe.each(['fma', 'integer'])('the %s build', (engine) => {
    let kzg
    beforeAll(async () => (kzg = await loadKzg(setup, { engine })))

    it('gives every verdict of verify_kzg_proof', () => {
      expect(kzg.engine).toBe(engine)
      expect(cases).toHaveLength(91)
      for (const { name, input, output } of cases) {
        const verify = () =>
          kzg.verify(Object.fromEntries(Object.entries(input).map(([key, hex]) => [key, bytes(hex)])))
        if (output === null) expect(verify, name).toThrow(failure('INVALID_INPUT'))
        else expect(verify(), name).toBe(output)
      }
    })

    it('commits to a blob as the Lagrange points do', async () => {
      // Place 3 of a blob, with its 12 bits reversed, is 3072.
      const blob = new Uint8Array(131072).with(3 * 32 + 31, 1)
      expect(await kzg.commitBlob(blob)).toEqual(bytes(setup.g1_lagrange[3072]))
    })

    it('makes a key, with degree proofs', async () => {
      await expectWorkingKey(
        await Promise.all(memoryChannels({ threshold: 2, size: 3 }).map((c) => generateKey(kzg, c))),
      )
    })
  })

  it('knows the setup by its hash, and it passes every check too', async () => {
    const [known, checked] = [await loadKzg(setup), await loadKzg(setup, { allowUnknownSetup: true })]
    expect([known.source, checked.source]).toEqual(['ethereum', 'ethereum'])
    expect(checked.digest).toEqual(known.digest)
  })

  it('refuses a setup with any list changed, and a part of it', async () => {
    for (const list of ['g1_monomial', 'g2_monomial', 'g1_lagrange']) {
      const changed = { ...setup, [list]: setup[list].with(40, setup[list][41]) }
      await expect(loadKzg(changed)).rejects.toEqual(failure('INVALID_INPUT', /not the output of Ethereum's/))
    }
    const part = { g1_monomial: setup.g1_monomial.slice(0, 128), g2_monomial: setup.g2_monomial }
    await expect(loadKzg(part, { allowUnknownSetup: true })).rejects.toEqual(failure('INVALID_INPUT', /a part of/))
  })

  it('serves AMT proofs up to a threshold of 128, and batches of 64', async () => {
    const kzg = await loadKzg(setup)
    expect([kzg.maxThreshold, kzg.maxBatch]).toEqual([{ amt: 128, kzg: 4096 }, 64])
    const terms = scalars(128, 'terms').map(toBytes)
    const commitment = await kzg.commit(terms)
    const openings = await kzg.openAtRoots(terms, { size: 255 })
    expect(await kzg.verifyAtRoots({ commitment, size: 255, openings })).toEqual({ rejected: [] })
    const seat = { id: 'run', threshold: 129, size: 255, index: 1 }
    expect(() => createPlayer(kzg, seat)).toThrow(failure('LIMIT_EXCEEDED', /128.*ceremony/))
    createPlayer(kzg, { ...seat, proofs: 'kzg' }).close()

    const points = range(65).map((x) => toBytes(BigInt(x)))
    const batch = await kzg.openBatch(terms, points.slice(1))
    expect(kzg.verifyBatch({ commitment, points: points.slice(1), ...batch })).toBe(true)
    await expect(kzg.openBatch(terms, points)).rejects.toEqual(failure('LIMIT_EXCEEDED', /64/))
  })
})
