import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'

import { bls12_381 } from '@noble/curves/bls12-381.js'
import { afterEach, describe, expect, it, vi } from 'vitest'

import wasm from '../ts/engine/generated/bls/index.js'
import { loadEngine } from '../ts/engine/load.js'
import { fusesMultiplyAdd } from '../ts/engine/probe.js'
import { unpack } from '../ts/engine/unpack.js'
import { failure } from './helpers/failure.js'

const builds = fusesMultiplyAdd() ? ['fma', 'integer'] : ['integer']

/** The same module as the loader would see it for the first time. */
const unloaded = () => ({ fma: { ...wasm.fma }, integer: { ...wasm.integer } })

/** What a new process loads, by default and with each build forced: a name or an error's code. */
async function loadedUnder(flags, prelude = '') {
  const script = `${prelude}
    const { loadEngine } = await import('./load.js')
    const { default: wasm } = await import('./generated/bls/index.js')
    const load = (engine) => loadEngine(wasm, { engine }).then(({ name }) => name, ({ code }) => code)
    console.log(await load(), await load('fma'), await load('integer'))`
  const options = { cwd: join(import.meta.dirname, '../dist/engine'), env: {} }
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [...flags, '--input-type=module', '-e', script],
    options,
  )
  return stdout.trim().split(' ')
}

afterEach(() => {
  vi.unstubAllEnvs()
  vi.restoreAllMocks()
})

describe('the loader', () => {
  it('loads each build once, side by side, and prefers the fused one', async () => {
    vi.stubEnv('QUORATE_ENGINE', '')
    const engines = await Promise.all(builds.map((engine) => loadEngine(wasm, { engine })))
    expect(engines.map(({ name }) => name)).toEqual(builds)
    expect(await loadEngine(wasm)).toBe(engines[0])
    for (const { exports } of engines)
      expect(exports.knownAnswer()).toEqual(bls12_381.G2.Point.BASE.multiply(3n).toBytes())
  })

  it('obeys the option first, then QUORATE_ENGINE, and refuses other names', async () => {
    vi.stubEnv('QUORATE_ENGINE', 'integer')
    expect((await loadEngine(wasm)).name).toBe('integer')
    vi.stubEnv('QUORATE_ENGINE', 'fast')
    expect((await loadEngine(wasm, { engine: 'integer' })).name).toBe('integer')
    await expect(loadEngine(wasm)).rejects.toEqual(failure('INVALID_INPUT', /QUORATE_ENGINE/))
    await expect(loadEngine(wasm, { engine: 'FMA' })).rejects.toEqual(failure('INVALID_INPUT', /engine/))
  })

  describe.runIf(process.arch === 'x64')('where multiply-adds are not fused', () => {
    const integerOnly = ['integer', 'UNSUPPORTED_PLATFORM', 'integer']

    it('picks the integer build', async () => expect(await loadedUnder(['--no-enable-fma3'])).toEqual(integerOnly))

    it('picks it on the known answer alone, if the probe is fooled', async () => {
      const fooled = 'WebAssembly.Instance = class { exports = { f: () => -1 } }'
      expect(await loadedUnder(['--no-enable-fma3'], fooled)).toEqual(integerOnly)
    })
  })

  it('imports without WebAssembly, and then says that it is missing', async () => {
    expect(await loadedUnder([], 'delete globalThis.WebAssembly')).toEqual(Array(3).fill('UNSUPPORTED_PLATFORM'))
  })

  it('names the policy that compiling needs', async () => {
    vi.spyOn(WebAssembly, 'compile').mockRejectedValue(new WebAssembly.CompileError('Refused to compile'))
    await expect(loadEngine(unloaded())).rejects.toEqual(failure('UNSUPPORTED_PLATFORM', /wasm-unsafe-eval/))
  })

  it.each(['fma', 'integer'])('unpacks the %s build to the bytes that were compiled', async (build) => {
    const compiled = readFileSync(join(import.meta.dirname, `../ts/engine/generated/bls/.${build}.wasm`))
    expect(compiled.equals(await unpack(wasm[build]))).toBe(true)
  })

  it("unpacks a module with a browser's means alone", async () => {
    vi.spyOn(process, 'getBuiltinModule').mockReturnValue(undefined)
    expect((await loadEngine(unloaded(), { engine: 'integer' })).name).toBe('integer')
  })

  it.each(builds)('leaves no copy of a result in the heap of the %s build', async (engine) => {
    const { exports, memory } = await loadEngine(unloaded(), { engine })
    // The allocator writes its own records over both ends of a free block.
    const middle = exports.knownAnswer().subarray(32, 64)
    // The stack is the first MiB, and is not wiped.
    expect(Buffer.from(memory.buffer, 2 ** 20).includes(middle)).toBe(false)
  })
})
