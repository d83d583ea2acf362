// node scripts/build.js [MODULE...] [--only fma|integer] [--quick] [--names] [--unpacked] [--dist]
// With no arguments it builds every wasm module and dist/. docs/building.md describes the options.
import { parseArgs } from 'node:util'

import { buildDist, buildModules } from './lib/build.js'
import { BUILDS, MODULES } from './lib/modules.js'
import { installPackages } from './lib/packages.js'
import { Failure, main } from './lib/project.js'

function checkAmong(names, known, what) {
  const unknown = names.find((name) => !Object.hasOwn(known, name))
  if (unknown !== undefined) throw new Failure(`No ${what} is called ${unknown}. Use ${Object.keys(known).join(', ')}.`)
}

main(() => {
  const flag = { type: 'boolean' }
  const { positionals: modules, values } = parseArgs({
    allowPositionals: true,
    options: { only: { type: 'string', multiple: true }, quick: flag, names: flag, unpacked: flag, dist: flag },
  })
  checkAmong(modules, MODULES, 'module')
  checkAmong(values.only ?? [], BUILDS, 'build')

  const everything = modules.length === 0 && !values.dist
  const options = { builds: values.only, quick: values.quick, names: values.names, pack: !values.unpacked }
  buildModules(everything ? Object.keys(MODULES) : modules, options)
  if (everything || values.dist) {
    installPackages()
    buildDist()
  }
})
