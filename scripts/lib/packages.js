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

export function runNode(args, options) {
  run(process.execPath, args, options)
}

export const tools = {
  eslint: join(root, 'node_modules/eslint/bin/eslint.js'),
  prettier: join(root, 'node_modules/prettier/bin/prettier.cjs'),
  // `typescript` is version 6, whose API typescript-eslint and the test of docs/api.md need.
  tsc: join(root, 'node_modules/@typescript/native/bin/tsc'),
  vitest: join(root, 'node_modules/vitest/vitest.mjs'),
}
