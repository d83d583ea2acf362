import { existsSync } from 'node:fs'
import { join } from 'node:path'

import { fingerprint, root, run, runStep, unlessFresh } from './project.js'

/** Installs what the lock file lists. */
export function installPackages() {
  unlessFresh(join(root, 'node_modules/.quorate-stamp'), fingerprint(['package-lock.json']), () => {
    console.error('Installing packages')
    const npm = process.env.npm_execpath?.endsWith('npm-cli.js')
      ? [process.execPath, process.env.npm_execpath]
      : ['npm']
    // The flag stops npm from running a whole build through `prepare`.
    const env = { ...process.env, QUORATE_INSTALLING: '1' }
    const install = ['install', '--no-save', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error']
    runStep(npm[0], [...npm.slice(1), ...install], { env })
  })
}

/** Runs a script on the Node in devDependencies, which was not yet on PATH if this run installed it. */
export function runNode(args, options) {
  const pinned = join(root, 'node_modules/node/bin', process.platform === 'win32' ? 'node.exe' : 'node')
  run(existsSync(pinned) ? pinned : process.execPath, args, options)
}

export const tools = {
  eslint: join(root, 'node_modules/eslint/bin/eslint.js'),
  prettier: join(root, 'node_modules/prettier/bin/prettier.cjs'),
  tsc: join(root, 'node_modules/typescript/bin/tsc'),
  vitest: join(root, 'node_modules/vitest/vitest.mjs'),
}
