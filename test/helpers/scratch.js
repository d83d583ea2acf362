import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

import { onTestFinished } from 'vitest'

/** An empty directory that goes when the test ends. */
export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'quorate-test-'))
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }))
  return directory
}
