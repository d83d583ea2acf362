import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

import { describe, expect, it, vi } from 'vitest'

import { fingerprint, root, unlessFresh } from '../scripts/lib/project.js'
import { scratchDirectory } from './helpers/scratch.js'

/** A machine whose only programs are these shell scripts. Each notes its calls. */
function machineWith(programs) {
  const home = scratchDirectory()
  mkdirSync(join(home, 'bin'))
  for (const [name, script] of Object.entries(programs)) {
    const note = name === 'rustc' ? '' : `[ "$1" = --version ] && exit; echo ${name} $1 $2 >> "$HOME/calls"`
    writeFileSync(join(home, 'bin', name), `#!/bin/sh\n${note}\n${script}\n`, { mode: 0o755 })
  }
  return () => {
    const script = "import { rustEnv } from './scripts/lib/rust.js'; rustEnv()"
    const env = { HOME: home, PATH: join(home, 'bin') }
    const result = spawnSync(process.execPath, ['--input-type=module', '-e', script], {
      cwd: root,
      env,
      encoding: 'utf8',
    })
    const calls = existsSync(join(home, 'calls')) ? readFileSync(join(home, 'calls'), 'utf8').trim().split('\n') : []
    return { ...result, calls }
  }
}

const rustc = (version, target) => `[ "$1" = --version ] && echo rustc ${version} || echo ${target}`
const withoutTarget = rustc('1.100.1', '$HOME/target')

describe('finding a Rust toolchain', () => {
  it('installs nothing if the one on PATH works', () => {
    expect(machineWith({ rustc: rustc('1.100.0', '/'), rustup: '' })()).toMatchObject({
      status: 0,
      calls: [],
    })
  })

  it('asks rustup for the target, or for a newer Rust', () => {
    const missing = machineWith({ rustc: withoutTarget, rustup: ': > "$HOME/target"' })
    expect(missing()).toMatchObject({ status: 0, calls: ['rustup target add'] })
    const old = machineWith({
      rustc: rustc('${RUSTUP_TOOLCHAIN:-1.99}.0', '$HOME/target'),
      rustup: ': > "$HOME/target"',
    })
    expect(old()).toMatchObject({ status: 0, calls: ['rustup toolchain install'] })
  })

  it('stops when rustup fails', () => {
    const find = machineWith({ rustc: withoutTarget, rustup: 'echo offline >&2; exit 1' })
    expect(find()).toMatchObject({ status: 1, stderr: expect.stringContaining('offline') })
  })

  it('otherwise says what to install', () => {
    expect(machineWith({})()).toMatchObject({ status: 1, stderr: expect.stringContaining('Install rustup') })
  })
})

it('repeats a build step only when its inputs have changed or it has failed', () => {
  const [inputs, stamp] = [scratchDirectory(), join(scratchDirectory(), 'stamp')]
  const step = vi.fn()
  const build = (content, action = step) => {
    writeFileSync(join(inputs, 'source'), content)
    unlessFresh(stamp, fingerprint([inputs]), action)
    return step.mock.calls.length
  }
  expect(['a', 'a', 'b'].map((content) => build(content))).toEqual([1, 1, 2])
  expect(() => build('c', () => expect.unreachable())).toThrow()
  expect(build('b')).toBe(3)
})
