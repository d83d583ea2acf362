import { cpSync, existsSync, rmSync } from 'node:fs'
import { basename, join } from 'node:path'

import { BUILDS, MODULES, SHIPPED_MODULES } from './modules.js'
import { runNode, tools } from './packages.js'
import { fingerprint, root, runTogether, unlessFresh } from './project.js'
import { bindgen, compileWasm, generated, isCompiled, packWasm } from './wasm.js'

/** Compiles ts/ into dist/, with the wasm modules that ship. Types are checked by the lint step, not here. */
export function buildDist() {
  const dist = join(root, 'dist')
  const inputs = fingerprint(['ts', 'tsconfig.json', 'package-lock.json', 'scripts/lib'])
  unlessFresh(join(dist, '.stamp'), inputs, () => {
    console.error('Compiling TypeScript')
    rmSync(dist, { recursive: true, force: true })
    runNode([tools.tsc, '--noCheck'], { stdio: ['ignore', 2, 2] })
    for (const module of SHIPPED_MODULES.filter((module) => existsSync(join(generated, module)))) {
      const filter = (path) => !basename(path).startsWith('.')
      cpSync(join(generated, module), join(dist, 'engine/generated', module), { recursive: true, filter })
    }
  })
}

/** Most of a build is one thread's work, so the two builds run side by side. */
export function buildModules(modules, { builds = Object.keys(BUILDS), pack = true, ...options } = {}) {
  const isDue = (module, build) =>
    (build === 'integer' || !MODULES[module].integerOnly) && !isCompiled(module, build, options)
  const lanes = builds
    .map((build) => [build, modules.filter((module) => isDue(module, build))])
    .filter(([, due]) => due.length > 0)
  if (lanes.length > 1) {
    bindgen()
    const flags = [
      '--unpacked',
      ...Object.keys(options)
        .filter((name) => options[name])
        .map((name) => `--${name}`),
    ]
    runTogether(...lanes.map(([build, due]) => ['build.js', ...due, '--only', build, ...flags]))
  } else {
    for (const [build, due] of lanes) for (const module of due) compileWasm(module, build, options)
  }
  for (const module of modules) if (pack && existsSync(join(generated, module))) packWasm(module)
}
