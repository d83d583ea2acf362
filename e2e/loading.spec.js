/* global openDevice */
import { expect, test } from './support/fixtures.js'

const failure = (page) => page.evaluate(() => openDevice({}).catch(({ code, message }) => `${code}: ${message}`))

test('without WebAssembly, importing succeeds and the first call says so', async ({ visit, site }) => {
  site.files['/no-wasm'] = `<script>delete globalThis.WebAssembly</script>${site.files['/']}`
  expect(await failure(await visit(`${site.url}no-wasm`))).toMatch(/^UNSUPPORTED_PLATFORM: .*needs WebAssembly/)
})

test("it needs 'wasm-unsafe-eval' of a Content Security Policy, and nothing else", async ({ visit, site }) => {
  const withPolicy = (sources) =>
    `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${sources}">${site.files['/']}`
  // Playwright's own evaluate is exempt from the policy, so the page has to make the call.
  site.files['/call.js'] = 'globalThis.outcome = openDevice({}).catch(({ code, message }) => `${code}: ${message}`)'
  const call = '<script type="module" src="/call.js"></script>'
  site.files['/strict'] = withPolicy("'self'") + call
  site.files['/enough'] = withPolicy("'self' 'wasm-unsafe-eval'") + call
  const outcome = async (path) => (await visit(site.url + path)).evaluate(() => globalThis.outcome)
  expect(await outcome('strict')).toMatch(/^UNSUPPORTED_PLATFORM: .*'wasm-unsafe-eval'/)
  expect(await outcome('enough')).toMatch(/^12D3KooW/)
})
