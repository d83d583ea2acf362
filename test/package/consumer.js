// A user's project, outside the checkout, that installs Quorate and runs the README's first example.
import { execFile } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'

import { expect } from 'vitest'

import { tools } from '../../scripts/lib/packages.js'
import { root } from '../../scripts/lib/project.js'

const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))

/** What npm set for the script that started us would point another npm back at the checkout. */
const userEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_prefix|allow_scripts))/.test(name),
  ),
)

export async function run(command, args, cwd, env = userEnv) {
  try {
    return (await promisify(execFile)(command, args, { cwd, env, timeout: 900_000 })).stdout
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error })
  }
}

export function npm(args, cwd, env) {
  const flags = ['--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error']
  return run(process.execPath, [process.env.npm_execpath, ...args, ...flags], cwd, env)
}

export function newProject(directory, fields = {}) {
  mkdirSync(directory)
  writeFileSync(join(directory, 'package.json'), JSON.stringify({ private: true, type: 'module', ...fields }))
  return directory
}

/** An environment whose PATH has Node and a shell, and so no Rust. */
export function withoutRust(scratch) {
  const bin = join(scratch, 'bin')
  mkdirSync(bin)
  symlinkSync(process.execPath, join(bin, 'node'))
  symlinkSync('/bin/sh', join(bin, 'sh'))
  return { ...userEnv, PATH: bin }
}

/** Compiles the example, and an import of every entry point, under strict `tsc`. */
export async function compileExample(project) {
  const example = /^```(?:js|ts|javascript|typescript)\n(.*?)^```/ms.exec(readFileSync(join(root, 'README.md'), 'utf8'))
  writeFileSync(join(project, 'example.ts'), example[1])

  const entries = Object.keys(manifest.exports).filter((subpath) => manifest.exports[subpath].types)
  // This one needs an optional peer to run, and its types must not.
  const kind = (subpath) => (subpath === './webrtc' ? 'type *' : '*')
  const imports = entries.map(
    (subpath, at) => `export ${kind(subpath)} as entry${at} from '${manifest.name}${subpath.slice(1)}'\n`,
  )
  writeFileSync(join(project, 'entries.ts'), imports.join(''))

  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    target: 'es2023',
    types: ['node'],
    typeRoots: [join(root, 'node_modules/@types')],
  }
  writeFileSync(
    join(project, 'tsconfig.json'),
    JSON.stringify({ compilerOptions, files: ['example.ts', 'entries.ts'] }),
  )
  await run(process.execPath, [tools.tsc], project)
}

/** It loads a native addon. */
const STORAGE_ROUND_TRIP = `
  import { fileStorage } from 'quorate/node'
  const storage = fileStorage('storage')
  const first = await storage.open()
  await first.set('name', Uint8Array.of(7))
  const refusal = await storage.open().catch(({ code }) => code)
  await first.close()
  const second = await storage.open()
  console.log(refusal, String(await second.get('name')))
  await second.close()`

/** The example must print something, and exit by itself. The command must make a device. */
export async function runExample(project, env) {
  const node = process.execPath
  await run(node, ['entries.js'], project, env)
  expect(await run(node, ['--input-type=module', '-e', STORAGE_ROUND_TRIP], project, env)).toBe('STORAGE 7\n')
  const command = [
    'node_modules/.bin/quorate',
    'init',
    '--json',
    '--name',
    'new',
    '--home',
    mkdtempSync(join(project, 'h')),
  ]
  expect(JSON.parse(await run(node, command, project, env))).toMatchObject({ name: 'new' })
  expect(await run(node, ['example.js'], project, env)).not.toBe('')
}
