import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { gzipSync } from 'node:zlib'

import { build as bundle } from 'esbuild'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'

import { SHIPPED_MODULES } from '../../scripts/lib/modules.js'
import { root } from '../../scripts/lib/project.js'
import { unpack } from '../../ts/engine/unpack.js'
import { compileExample, newProject, npm, run, runExample, withoutRust } from './consumer.js'

describe('the packed tarball, installed with no Rust', () => {
  const scratch = mkdtempSync(join(tmpdir(), 'quorate-package-'))
  const project = newProject(join(scratch, 'my app'))
  const installed = join(project, 'node_modules/quorate')
  const env = withoutRust(scratch)

  const tarball = () =>
    join(
      scratch,
      readdirSync(scratch).find((name) => name.endsWith('.tgz')),
    )

  beforeAll(async () => {
    await npm(['pack', '--pack-destination', scratch], root)
    await npm(['install', tarball()], project, env)
    await compileExample(project)
  }, 600_000)

  afterAll(() => rmSync(scratch, { recursive: true, force: true }))

  it("runs the README's example", () => runExample(project, env))

  it('holds the modules that ship, with no path of the machine that built them', async () => {
    const generated = join(installed, 'dist/engine/generated')
    expect(readdirSync(generated)).toEqual(SHIPPED_MODULES.toSorted())
    for (const module of SHIPPED_MODULES) {
      const { default: builds } = await import(pathToFileURL(join(generated, module, 'index.js')))
      for (const build of Object.values(builds)) {
        const text = Buffer.from(await unpack(build)).toString('latin1')
        expect([root, homedir() + '/'].filter((path) => text.includes(path))).toEqual([])
      }
    }
  })

  async function expectBundleWithin(entry, limit) {
    const stdin = { contents: `export * from '${entry}'`, resolveDir: project }
    const { outputFiles } = await bundle({ stdin, bundle: true, minify: true, format: 'esm', write: false })
    expect(gzipSync(outputFiles[0].contents).length).toBeLessThanOrEqual(limit)
  }

  it('bundles quorate/bls for a browser in 200 kB gzipped', () => expectBundleWithin('quorate/bls', 200_000))

  it('bundles quorate for a browser in 500 kB gzipped', () => expectBundleWithin('quorate', 500_000))

  it.each([
    ['publint', ['run', '--strict']],
    ['attw', ['--profile', 'esm-only', '--no-definitely-typed']],
  ])('satisfies %s', async (tool, args) => {
    const output = await run(process.execPath, [join(root, 'node_modules/.bin', tool), ...args, tarball()], scratch)
    expect(output).toContain('quorate')
  })

  it('holds the files that the gateway guide installs', () => {
    const files = readdirSync(join(installed, 'examples/gateway'))
    expect(files).toEqual(expect.arrayContaining(['policy.toml', 'quorate.service']))
  })

  it('holds both licences', () => {
    expect(readFileSync(join(installed, 'LICENSE-MIT'), 'utf8')).toContain('The Quorate authors')
    expect(readFileSync(join(installed, 'LICENSE-APACHE'), 'utf8')).toContain('Apache License')
  })
})
