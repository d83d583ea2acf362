import { cpSync } from 'node:fs'
import { join } from 'node:path'

import { build } from 'esbuild'

/** Writes the unpacked extension. Only the worker has imports, and so needs bundling. */
export async function buildWallet(directory) {
  const source = join(import.meta.dirname, 'extension')
  cpSync(source, directory, { recursive: true })
  cpSync(join(import.meta.dirname, '../notes/public/style.css'), join(directory, 'style.css'))
  await build({ entryPoints: [join(source, 'worker.js')], bundle: true, format: 'esm', outdir: directory })
}
