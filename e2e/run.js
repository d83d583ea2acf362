// Runs Playwright in a network namespace of its own, where there is one, so that no packet can leave the machine.
import { fileURLToPath } from 'node:url'

import { runIsolated } from './support/namespace.js'

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const playwright = [here('../node_modules/@playwright/test/cli.js'), 'test', '--config', here('.')]
process.exitCode = runIsolated(process.execPath, [...playwright, ...process.argv.slice(2)])
