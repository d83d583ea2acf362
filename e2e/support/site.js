import { once } from 'node:events'
import { createServer } from 'node:http'
import { extname } from 'node:path'

import { build } from 'esbuild'

const TYPES = { '.js': 'text/javascript', '.html': 'text/html', '': 'text/html' }

/** A module's source, with the package's own names resolved to dist/, as one file for a browser. */
export async function bundle(contents) {
  const stdin = { contents, resolveDir: import.meta.dirname }
  return (await build({ stdin, bundle: true, format: 'esm', write: false })).outputFiles[0].text
}

/** Serves `files`, by path, on loopback. */
export async function serve(files) {
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url, 'http://localhost')
    response.writeHead(pathname in files ? 200 : 404, { 'Content-Type': TYPES[extname(pathname)] ?? 'text/plain' })
    response.end(files[pathname])
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { url: `http://127.0.0.1:${server.address().port}/`, files, close: () => server.close().closeAllConnections() }
}
