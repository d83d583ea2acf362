import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { gunzipSync } from 'node:zlib'

import { afterAll, beforeAll, describe, expect, it } from 'vitest'

import { BUILDS, SHIPPED_MODULES } from '../../scripts/lib/modules.js'
import { root } from '../../scripts/lib/project.js'
import { compileExample, installOldestNode, newProject, npm, runExample, withoutRust } from './consumer.js'

describe('the packed tarball, installed with no Rust', () => {
  const scratch = mkdtempSync(join(tmpdir(), 'quorate-package-'))
  const project = newProject(join(scratch, 'my app'))
  const installed = join(project, 'node_modules/quorate')
  const env = withoutRust(scratch)

  beforeAll(async () => {
    await npm(['pack', '--pack-destination', scratch], root)
    const tarball = readdirSync(scratch).find((name) => name.endsWith('.tgz'))
    await npm(['install', join(scratch, tarball)], project, env)
    await compileExample(project)
  }, 600_000)

  afterAll(() => rmSync(scratch, { recursive: true, force: true }))

  it("runs the README's example on the Node that runs the tests", () => runExample(project, process.execPath, env))

  it('runs it on the oldest supported Node', async () => runExample(project, await installOldestNode(scratch), env))

  it('holds the modules that ship, with no path of the machine that built them', async () => {
    const generated = join(installed, 'dist/engine/generated')
    expect(readdirSync(generated)).toEqual(SHIPPED_MODULES.toSorted())
    for (const module of SHIPPED_MODULES) {
      for (const build of Object.keys(BUILDS)) {
        const { wasm } = await import(pathToFileURL(join(generated, module, `${build}.wasm.js`)))
        const text = gunzipSync(Buffer.from(wasm, 'base64')).toString('latin1')
        expect([root, homedir() + '/'].filter((path) => text.includes(path))).toEqual([])
      }
    }
  })

  it('holds both licences', () => {
    expect(readFileSync(join(installed, 'LICENSE-MIT'), 'utf8')).toContain('The Quorate authors')
    expect(readFileSync(join(installed, 'LICENSE-APACHE'), 'utf8')).toContain('Apache License')
  })
})
