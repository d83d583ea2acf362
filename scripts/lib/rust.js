import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'

import { Failure, outputOf, runStep, rustCore, userCache } from './project.js'

export const WASM_TARGET = 'wasm32-unknown-unknown'
const OLDEST_MINOR = 95
const FALLBACK_VERSION = '1.96'

const fallback = join(userCache, `rust-${FALLBACK_VERSION}`)
const withFallback = { ...process.env, PATH: join(fallback, 'bin') + delimiter + process.env.PATH }

function isRecent(env) {
  const version = outputOf('rustc', ['--version'], { env })
  return Number(version?.match(/^rustc 1\.(\d+)/)?.[1]) >= OLDEST_MINOR
}

function buildsWasm(env) {
  const libraries = outputOf('rustc', ['--print', 'target-libdir', '--target', WASM_TARGET], { env })
  return libraries !== undefined && existsSync(libraries) && isRecent(env)
}

function installWith(command, args) {
  if (outputOf(command, ['--version']) === undefined) return
  console.error(`Getting a Rust that builds WebAssembly: ${command} ${args.join(' ')}`)
  try {
    runStep(command, args)
  } catch {
    console.error(`${command} could not install it.`)
  }
}

function findToolchain() {
  const pinned = { ...process.env, RUSTUP_TOOLCHAIN: FALLBACK_VERSION, RUSTUP_AUTO_INSTALL: '0' }
  const working = () => [process.env, withFallback, pinned].find(buildsWasm)
  const rustup = () => {
    const toolchain = ['toolchain', 'install', FALLBACK_VERSION, '--no-self-update', '--target', WASM_TARGET]
    installWith('rustup', isRecent(process.env) ? ['target', 'add', WASM_TARGET] : toolchain)
    return working()
  }
  const micromamba = () => {
    const packages = [`rust=${FALLBACK_VERSION}`, `rust-std-${WASM_TARGET}=${FALLBACK_VERSION}`]
    installWith('micromamba', ['create', '--yes', '--quiet', '-p', fallback, '-c', 'conda-forge', ...packages])
    return working()
  }
  const env = working() ?? rustup() ?? micromamba()
  if (env) return env
  throw new Failure(
    `Building Quorate needs Rust 1.${OLDEST_MINOR} or later with the ${WASM_TARGET} target.\n` +
      'Install rustup (https://rustup.rs) or micromamba and run this again: either will fetch it.',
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
