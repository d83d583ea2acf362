import { writeFileSync } from 'node:fs'
import { join } from 'node:path'

import { describe, expect, it } from 'vitest'

import { readPolicy } from '../../ts/cli/host/policy-file.js'
import { scratchDirectory } from '../helpers/scratch.js'

const ID = '12D3KooWQaexawU3gush359dozT1aMD6jYU7jpGXdVXmgpsJU5kT'
const ALLOW = `[[allow]]\noperations = ["decrypt", "grant"]\nfrom = ["${ID}"]\n`
const decrypt = (...labels) => ({ operation: 'decrypt', from: ID, items: labels.map((label) => ({ label })) })

function policyOf(text) {
  const path = join(scratchDirectory(), 'policy.toml')
  writeFileSync(path, text)
  return readPolicy(path)
}

describe('a policy file', () => {
  it('allows within its limit, denies on one item, and leaves the rest undecided', async () => {
    const deny = '[[deny]]\noperations = ["decrypt", "grant"]\nlabels = "a/secret"'
    const { decide } = await policyOf(`\ufeff${ALLOW}labels = ["a/"]\r\nlimit = { items = 2, per = "1h" }\n${deny}`)
    expect(decide(decrypt('a/1', 'a/secret'))).toBe(false)
    expect(decide({ operation: 'grant', from: ID, items: [{ scope: 'labels', label: 'a/' }] })).toBe(false)
    expect(decide(decrypt('a/1', 'b/1'))).toBeUndefined()
    expect(decide({ ...decrypt('a/1'), from: 'another' })).toBeUndefined()
    expect(decide({ operation: 'sign', from: ID, items: [{}] })).toBeUndefined()
    expect([1, 2, 3].map(() => decide(decrypt('a/1')))).toEqual([true, true, undefined])
  })

  it.each([
    [`${ALLOW}labels = ["a/]`, /line 4, column \d+/],
    [ALLOW, /\[\[allow]] number 1: labels is missing/],
    [`${ALLOW}labels = []`, /labels is empty/],
    [`${ALLOW}labels = ["a/*"]`, /no wildcards/],
    [`${ALLOW}labels = "a/"\nlimit = { items = 5, per = "60" }`, /number 1, limit: per must be/],
    [`${ALLOW}labels = "a/"\n[[allow]]\noperations = "sign"`, /number 2: from is missing/],
    ['[[deny]]\noperations = "decrpyt"', /"decrpyt" in operations/],
    ['[[deny]]\noperations = "sign"\nfrom = "laptop"', /"laptop" in from is not a device's id/],
    ['[[deny]]\noperations = "sign"\nlabels = "a/"', /sign has no labels/],
    ['[[deny]]\noperations = "encrypt"', /check_encrypt/],
    ['[allow]', /must be written \[\[allow]]/],
  ])('names the place of a mistake: %j', async (text, message) => {
    await expect(policyOf(text)).rejects.toThrow(message)
  })

  it("of the gateway example approves no more than a few of the laptop's reports", async () => {
    const { allow } = await readPolicy(join(import.meta.dirname, '../../examples/gateway/policy.toml'))
    expect(allow).toMatchObject([{ operations: ['decrypt'], labels: ['reports/'], limit: { items: 20 } }])
  })
})
