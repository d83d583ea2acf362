// npm run test:platforms -- [FILTER...]: installs the packed tarball in a new project, and tries it everywhere.
import { cpSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

import { root, runStep } from '../../scripts/lib/project.js'
import { runIsolated } from '../support/namespace.js'

const project = mkdtempSync(join(tmpdir(), 'quorate-platforms-'))
/** What npm set for this script would point another npm back at the checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_config_(local|allow|legacy)/.test(name)),
)
const npm = (args, cwd) => runStep('npm', [...args, '--no-audit', '--no-fund', '--loglevel=error'], { cwd, env })

try {
  cpSync(join(import.meta.dirname, 'project'), project, { recursive: true })
  npm(['pack', '--pack-destination', project], root)
  npm(['install', `./${readdirSync(project).find((name) => name.endsWith('.tgz'))}`], project)
  process.exitCode = runIsolated(process.execPath, [
    join(import.meta.dirname, 'check.js'),
    project,
    ...process.argv.slice(2),
  ])
} finally {
  rmSync(project, { recursive: true, force: true })
}
