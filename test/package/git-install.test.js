import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

import { it } from 'vitest'

import { root } from '../../scripts/lib/project.js'
import { scratchDirectory } from '../helpers/scratch.js'
import { compileExample, newProject, npm, runExample } from './consumer.js'

it("builds itself as a git dependency, and runs the README's example", { timeout: 1_200_000 }, async () => {
  const scratch = scratchDirectory()
  const project = newProject(join(scratch, 'app'))
  await npm(['install', `git+${pathToFileURL(root)}`], project)
  await compileExample(project)
  await runExample(project)
})
