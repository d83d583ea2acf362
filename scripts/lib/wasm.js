// Turns the bindings crate into ts/engine/generated/MODULE/: for each build the glue and the inlined wasm.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'

import { BUILDS } from './modules.js'
import { fingerprint, outputOf, root, runStep, rustCore, unlessFresh, userCache } from './project.js'
import { cargo, rustEnv, WASM_TARGET } from './rust.js'

export const generated = join(root, 'ts/engine/generated')

/** The cargo arguments and environment of a build. A directory each keeps the two from evicting each other. */
export function wasmTarget(build) {
  const cargoHome = process.env.CARGO_HOME || join(homedir(), '.cargo')
  const flags = [
    `-Ctarget-feature=${BUILDS[build]}`,
    // Panic messages hold source paths, which must not be this machine's.
    `--remap-path-prefix=${outputOf('rustc', ['--print', 'sysroot'], { env: rustEnv() })}=/rust`,
    `--remap-path-prefix=${cargoHome}=/cargo`,
  ]
  const directory = join(rustCore, 'target', build)
  return {
    directory,
    args: ['--package', 'quorate-bindings', '--target', WASM_TARGET, '--target-dir', directory],
    env: { CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f') },
  }
}

/** The glue generator, built once for all of a user's checkouts. */
function bindgen() {
  const version = fingerprint(['rust-core/bindgen'])
  const installed = join(userCache, `bindgen-${version}`)
  const program = join(installed, 'bin', process.platform === 'win32' ? 'quorate-bindgen.exe' : 'quorate-bindgen')
  if (!existsSync(program)) {
    const where = ['--path', 'bindgen', '--root', installed, '--target-dir', 'target/bindgen']
    cargo(['install', '--quiet', '--locked', '--profile', 'tool', ...where])
  }
  return program
}

/** Wraps the glue in a function, which is how it gets its `host` without importing anything. */
function glueFactory(glue) {
  const names = [...glue.matchAll(/^export (?:function|class|const) (\w+)/gm)].map(([, name]) => name)
  return `export function bind(host) {\n${glue.replace(/^export /gm, '')}\nreturn { ${names.join(', ')} };\n}\n`
}

function writeBuild(directory, build, glue, wasm) {
  writeFileSync(join(directory, `${build}.glue.js`), glueFactory(glue))
  writeFileSync(join(directory, `${build}.wasm.js`), `export const wasm = '${wasm.toString('base64')}'\n`)
}

function writeIndex(directory) {
  const builds = Object.keys(BUILDS)
  const imports = builds.flatMap((build) => [
    `import { bind as ${build}Bind } from './${build}.glue.js'`,
    `import { wasm as ${build}Wasm } from './${build}.wasm.js'`,
  ])
  const fields = builds.map((build) => `${build}: { bind: ${build}Bind, wasm: ${build}Wasm }`)
  writeFileSync(join(directory, 'index.js'), `${imports.join('\n')}\nexport default { ${fields.join(', ')} }\n`)
  const types = [
    "import type { WasmModule } from '../../instantiate.js'",
    "export type * from './bindings.js'",
    "export type Bindings = typeof import('./bindings.js')",
    'declare const wasmModule: WasmModule<Bindings>',
    'export default wasmModule',
  ]
  writeFileSync(join(directory, 'index.d.ts'), types.join('\n') + '\n')
  // The index imports both builds, though only one may have been asked for.
  for (const build of builds) {
    if (!existsSync(join(directory, `${build}.wasm.js`))) writeBuild(directory, build, '', Buffer.alloc(0))
  }
}

/** `quick` skips LTO and keeps debug assertions. `names` keeps function names, for profiles and stack traces. */
export function buildWasm(module, build, { quick = false, names = quick } = {}) {
  const directory = join(generated, module)
  const inputs = fingerprint(['rust-core', 'scripts/lib/wasm.js'], {
    skipped: ['target', 'tests', 'examples', 'proptest-regressions'],
    settings: [BUILDS[build], quick, names],
  })
  unlessFresh(join(directory, `.${build}-stamp`), inputs, () => {
    console.error(`Building the ${module} module (${build})`)
    const profile = quick ? 'quick' : 'release'
    const target = wasmTarget(build)
    cargo(['build', '--quiet', ...target.args, '--profile', profile, '--features', module], target.env)

    const compiled = join(target.directory, WASM_TARGET, profile, 'quorate_bindings.wasm')
    const bound = join(target.directory, 'glue', module)
    runStep(bindgen(), [compiled, bound, names ? 'keep-names' : 'strip-names'])

    // Base64 of plain wasm compresses badly, so it is compressed first.
    const wasm = gzipSync(readFileSync(join(bound, 'glue_bg.wasm')), { level: 9 })
    mkdirSync(directory, { recursive: true })
    writeBuild(directory, build, readFileSync(join(bound, 'glue_bg.js'), 'utf8'), wasm)
    writeFileSync(join(directory, 'bindings.d.ts'), readFileSync(join(bound, 'glue.d.ts'), 'utf8') + '\nexport {}\n')
    writeIndex(directory)
  })
}
