// Turns the bindings crate into ts/engine/generated/MODULE/: the glue for each build, and both builds inlined.
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'

import { BUILDS, MODULES } from './modules.js'
import { fingerprint, isFresh, outputOf, root, runStep, rustCore, unlessFresh, userCache } from './project.js'
import { cargo, rustEnv, WASM_TARGET } from './rust.js'

export const generated = join(root, 'ts/engine/generated')

/** The cargo arguments and environment of a build. A directory each keeps the two from evicting each other. */
export function wasmTarget(build) {
  const cargoHome = process.env.CARGO_HOME || join(homedir(), '.cargo')
  const flags = [
    `-Ctarget-feature=${BUILDS[build]}`,
    // The default order holds more vectors at once than a processor has registers for. See docs/engine.md.
    '-Cllvm-args=-pre-RA-sched=source',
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
export function bindgen() {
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

/** Base64 of plain wasm compresses badly, so it is compressed first. */
function packed(path, xz = false) {
  if (!xz) return gzipSync(readFileSync(path), { level: 9 }).toString('base64')
  runStep(bindgen(), ['xz', path, `${path}.xz`])
  return readFileSync(`${path}.xz`, 'base64')
}

/** The two builds' glue is usually the same text, and then ships once. */
const index = (integerGlue, xz) => `import { bind as fma } from './fma.glue.js'
import { bind as integer } from './${integerGlue}.glue.js'
import { fmaWasm, integerPatch } from './wasm.js'
${xz ? "import decoder from 'xz-decompress'\nconst xz = decoder.XzReadableStream" : 'const xz = undefined'}

export default {
  fma: { bind: fma, wasm: fmaWasm, xz },
  integer: { bind: integer, wasm: fmaWasm, patch: integerPatch, xz },
}
`

const INTEGER_ONLY_INDEX = `import { bind } from './integer.glue.js'
import { wasm } from './wasm.js'

export default { fma: { bind, wasm }, integer: { bind, wasm } }
`

// wasm-bindgen's classes declare `Symbol.dispose`, which a user's own `lib` setting may lack.
const INDEX_TYPES = `/// <reference lib="esnext.disposable" />
import type { WasmModule } from '../../instantiate.js'

export type * from './bindings.js'
export type Bindings = typeof import('./bindings.js')
declare const wasmModule: WasmModule<Bindings>
export default wasmModule
`

/** The builds differ only in their field arithmetic, so as a patch the second takes a third of the room. */
function writeIndex(directory, xz) {
  const path = (name) => join(directory, name)
  // The index has both builds, though only one may have been asked for.
  for (const build of Object.keys(BUILDS).filter((build) => !existsSync(path(`.${build}.wasm`)))) {
    writeFileSync(path(`.${build}.wasm`), '')
    writeFileSync(path(`${build}.glue.js`), glueFactory(''))
  }
  const [base, patch] = [path('.fma.wasm'), path('.integer.patch')]
  runStep(bindgen(), ['patch', base, path('.integer.wasm'), patch])
  const source = `export const fmaWasm = '${packed(base, xz)}'\nexport const integerPatch = '${packed(patch, xz)}'\n`
  writeFileSync(path('wasm.js'), source)
  const isGlueShared = readFileSync(path('fma.glue.js')).equals(readFileSync(path('integer.glue.js')))
  writeFileSync(path('index.js'), index(isGlueShared ? 'fma' : 'integer', xz))
}

function writeIntegerOnlyIndex(directory) {
  writeFileSync(join(directory, 'wasm.js'), `export const wasm = '${packed(join(directory, '.integer.wasm'))}'\n`)
  writeFileSync(join(directory, 'index.js'), INTEGER_ONLY_INDEX)
}

const stampOf = (module, build) => join(generated, module, `.${build}-stamp`)

function inputsOf({ quick = false, names = quick }) {
  return fingerprint(['rust-core', 'scripts/lib/modules.js', 'scripts/lib/wasm.js'], {
    skipped: ['target', 'tests', 'examples', 'fuzz', 'fuzzing', 'proptest-regressions'],
    settings: [quick, names],
  })
}

export function isCompiled(module, build, options) {
  return isFresh(stampOf(module, build), inputsOf(options))
}

/** `quick` skips LTO and keeps debug assertions. `names` keeps function names, for profiles and stack traces. */
export function compileWasm(module, build, { quick = false, names = quick } = {}) {
  const directory = join(generated, module)
  unlessFresh(stampOf(module, build), inputsOf({ quick, names }), () => {
    console.error(`Building the ${module} module (${build})`)
    const profile = quick ? 'quick' : 'release'
    const target = wasmTarget(build)
    const { compactCrates = [] } = MODULES[module]
    const compact = compactCrates.map((name) => `--config=profile.release.package.${name}.opt-level="z"`)
    cargo(['build', '--quiet', ...target.args, ...compact, '--profile', profile, '--features', module], target.env)

    const compiled = join(target.directory, WASM_TARGET, profile, 'quorate_bindings.wasm')
    const bound = join(target.directory, 'glue', module)
    runStep(bindgen(), ['glue', compiled, bound, names ? 'keep-names' : 'strip-names'])

    mkdirSync(directory, { recursive: true })
    copyFileSync(join(bound, 'glue_bg.wasm'), join(directory, `.${build}.wasm`))
    writeFileSync(join(directory, `${build}.glue.js`), glueFactory(readFileSync(join(bound, 'glue_bg.js'), 'utf8')))
    writeFileSync(join(directory, 'bindings.d.ts'), readFileSync(join(bound, 'glue.d.ts'), 'utf8') + '\nexport {}\n')
  })
}

/** Inlines a module's compiled builds. */
export function packWasm(module) {
  const directory = join(generated, module)
  const stamps = Object.keys(BUILDS).map((build) => stampOf(module, build))
  unlessFresh(join(directory, '.packed-stamp'), fingerprint(stamps.filter(existsSync)), () => {
    writeFileSync(join(directory, 'index.d.ts'), INDEX_TYPES)
    if (MODULES[module].integerOnly) writeIntegerOnlyIndex(directory)
    else writeIndex(directory, MODULES[module].xz)
  })
}
