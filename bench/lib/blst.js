import { execFileSync } from 'node:child_process'

/** Milliseconds that native blst takes on one thread, by row name. It needs cargo and a C compiler. */
export function blstTimes() {
  const options = { cwd: new URL('../blst', import.meta.url), encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }
  const lines = execFileSync('cargo', ['run', '--release', '--locked', '--quiet'], options).trim().split('\n')
  return Object.fromEntries(lines.map((line) => line.split('\t')).map(([name, ms]) => [name, Number(ms)]))
}
