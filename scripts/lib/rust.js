import { existsSync } from 'node:fs'

import { Failure, outputOf, runStep, rustCore } from './project.js'

export const WASM_TARGET = 'wasm32-unknown-unknown'
const OLDEST_MINOR = 100
const OLDEST_VERSION = `1.${OLDEST_MINOR}`

function isRecent(env) {
  const version = outputOf('rustc', ['--version'], { env })
  return Number(version?.match(/^rustc 1\.(\d+)/)?.[1]) >= OLDEST_MINOR
}

function buildsWasm(env) {
  const libraries = outputOf('rustc', ['--print', 'target-libdir', '--target', WASM_TARGET], { env })
  return libraries !== undefined && existsSync(libraries) && isRecent(env)
}

/** Adds the target, or installs a toolchain beside an older default. */
function installWithRustup() {
  if (outputOf('rustup', ['--version']) === undefined) return
  const args = isRecent(process.env)
    ? ['target', 'add', WASM_TARGET]
    : ['toolchain', 'install', OLDEST_VERSION, '--no-self-update', '--target', WASM_TARGET]
  console.error(`Getting a Rust that builds WebAssembly: rustup ${args.join(' ')}`)
  runStep('rustup', args)
}

function findToolchain() {
  const pinned = { ...process.env, RUSTUP_TOOLCHAIN: OLDEST_VERSION, RUSTUP_AUTO_INSTALL: '0' }
  const working = () => [process.env, pinned].find(buildsWasm)
  let env = working()
  if (!env) {
    installWithRustup()
    env = working()
  }
  if (env) return env
  throw new Failure(
    `Building Quorate needs Rust ${OLDEST_VERSION} or later with the ${WASM_TARGET} target.\n` +
      'Install rustup (https://rustup.rs) and run this again: it will fetch them.',
  )
}

let toolchain

/** The environment in which `cargo` builds WebAssembly. The first call installs a toolchain if there is none. */
export function rustEnv() {
  return (toolchain ??= findToolchain())
}

export function cargo(args, env = {}) {
  runStep('cargo', args, { cwd: rustCore, env: { ...rustEnv(), ...env } })
}
