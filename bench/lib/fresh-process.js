import { execFileSync } from 'node:child_process'

const ROOT = new URL('../..', import.meta.url)

/** The JSON that a program prints, in a process of its own. */
export function inFreshProcess(engine, program) {
  const options = { cwd: ROOT, env: { ...process.env, QUORATE_ENGINE: engine }, encoding: 'utf8' }
  // On Linux, a child's `maxRSS` starts at its parent's size. So its parent is a shell.
  const shell = ['-c', '"$0" --input-type=module -e "$1"; exit', process.execPath, program]
  return JSON.parse(execFileSync('sh', shell, options))
}
