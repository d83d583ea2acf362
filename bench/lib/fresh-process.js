import { execFileSync } from 'node:child_process'

const ROOT = new URL('../..', import.meta.url)

/** The JSON that a program prints, in a process of its own. */
export function inFreshProcess(engine, program) {
  const options = { cwd: ROOT, env: { ...process.env, QUORATE_ENGINE: engine }, encoding: 'utf8' }
  return JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', program], options))
}
