import { existsSync } from 'node:fs'
import { join } from 'node:path'

import { describe, it } from 'vitest'

/**
 * A suite over one folder of public test data, whose path `define` is given. The data is not in the repository:
 * QUORATE_VECTORS says where it is, and without that the suite says that it was skipped.
 */
export function describeVectors(folder, define) {
  describe(`${folder} vectors`, () => {
    if (!process.env.QUORATE_VECTORS) {
      console.warn(`Skipped the ${folder} vectors: QUORATE_VECTORS is not set.`)
      it.skip('needs QUORATE_VECTORS')
      return
    }
    const directory = join(process.env.QUORATE_VECTORS, folder)
    if (!existsSync(directory)) throw new Error(`QUORATE_VECTORS has no folder called ${folder}.`)
    return define(directory)
  })
}
