import { cpSync, rmSync } from 'node:fs'
import { basename, join } from 'node:path'

import { BUILDS, MODULES, SHIPPED_MODULES } from './modules.js'
import { runNode, tools } from './packages.js'
import { fingerprint, root, unlessFresh } from './project.js'
import { buildWasm, generated } from './wasm.js'

/** Compiles ts/ into dist/, with the wasm modules that ship. Types are checked by the lint step, not here. */
export function buildDist() {
  const dist = join(root, 'dist')
  const inputs = fingerprint(['ts', 'tsconfig.json', 'package-lock.json', 'scripts/lib'])
  unlessFresh(join(dist, '.stamp'), inputs, () => {
    console.error('Compiling TypeScript')
    rmSync(dist, { recursive: true, force: true })
    runNode([tools.tsc, '--noCheck'], { stdio: ['ignore', 2, 2] })
    for (const module of SHIPPED_MODULES) {
      const filter = (path) => !basename(path).startsWith('.')
      cpSync(join(generated, module), join(dist, 'engine/generated', module), { recursive: true, filter })
    }
  })
}

export function buildModules(modules, { builds = Object.keys(BUILDS), ...options } = {}) {
  for (const module of modules) {
    for (const build of MODULES[module].integerOnly ? ['integer'] : builds) buildWasm(module, build, options)
  }
}
