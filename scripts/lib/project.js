// What the scripts share. They run before anything is installed, so they use only Node's own modules.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, relative, resolve } from 'node:path'

export const root = resolve(import.meta.dirname, '../..')
export const rustCore = join(root, 'rust-core')
export const userCache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'quorate')

/** A failure that the user can mend, shown without a stack. An empty message means the command has said why. */
export class Failure extends Error {
  constructor(message, status = 1) {
    super(message)
    this.status = status
  }
}

export function main(script) {
  try {
    script()
  } catch (error) {
    if (!(error instanceof Failure) && !error.code?.startsWith('ERR_PARSE_ARGS')) throw error
    if (error.message) console.error(error.message)
    process.exitCode = error.status ?? 1
  }
}

export function run(command, args, options = {}) {
  const { error, status } = spawnSync(command, args, { cwd: root, stdio: 'inherit', ...options })
  if (error) throw new Failure(`Could not run ${command}: ${error.message}`)
  if (status !== 0) throw new Failure('', status ?? 1)
}

/** Runs a step of the set-up. Its output goes to stderr, so that stdout holds only the program's own. */
export function runStep(command, args, options = {}) {
  run(command, args, { stdio: ['ignore', 2, 2], ...options })
}

/** Runs scripts at the same time. Each is its name in scripts/, and its arguments. */
export function runTogether(...scripts) {
  const commands = scripts.map(([script, ...args]) => [join(root, 'scripts', script), ...args])
  run(process.execPath, [join(import.meta.dirname, 'together.js'), JSON.stringify(commands)])
}

/** What a command prints, or undefined if it is missing or fails. */
export function outputOf(command, args, options = {}) {
  const { status, stdout } = spawnSync(command, args, { cwd: root, encoding: 'utf8', ...options })
  return status === 0 ? stdout.trim() : undefined
}

function filesIn(path, skipped) {
  if (!statSync(path).isDirectory()) return [path]
  const names = readdirSync(path).filter((name) => !skipped.includes(name))
  return names.sort().flatMap((name) => filesIn(join(path, name), skipped))
}

/** A hash of the names and contents of files under `paths`, and of `settings`. */
export function fingerprint(paths, { skipped = [], settings = [] } = {}) {
  const hash = createHash('sha256').update(JSON.stringify(settings))
  for (const file of paths.flatMap((path) => filesIn(resolve(root, path), skipped))) {
    const content = readFileSync(file)
    hash.update(`${relative(root, file)}\0${content.length}\0`).update(content)
  }
  return hash.digest('hex').slice(0, 20)
}

export function isFresh(stamp, inputs) {
  return existsSync(stamp) && readFileSync(stamp, 'utf8') === inputs
}

/** Runs `step` unless it last succeeded on the same inputs. Keep the stamp among the outputs, so that they go together. */
export function unlessFresh(stamp, inputs, step) {
  if (isFresh(stamp, inputs)) return
  rmSync(stamp, { force: true })
  step()
  mkdirSync(dirname(stamp), { recursive: true })
  writeFileSync(stamp, inputs)
}
