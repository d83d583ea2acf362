// Builds the project with each bundler, and runs its smoke test in each runtime.
import { deepStrictEqual } from 'node:assert'
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join, relative } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'

import { chromium } from '@playwright/test'

import { browserArguments, findProgram } from '../../bench/lib/runtimes.js'
import { launchOptions } from '../support/chromium.js'
import { serve } from '../support/site.js'
import { startHolder } from './holder.js'

const [project, ...filters] = process.argv.slice(2)
const CASE_MS = 150_000
const inProject = { cwd: project, env: { ...process.env, NEXT_TELEMETRY_DISABLED: '1', DO_NOT_TRACK: '1' } }
const tool = (name) => join(project, 'node_modules/.bin', name)
const holder = await startHolder()
/** What the running case must undo. */
const undo = []

const builds = new Map()
function build(name, ...args) {
  const key = [name, ...args].join(' ')
  if (!builds.has(key)) builds.set(key, promisify(execFile)(tool(name), args, inProject))
  return builds.get(key)
}

async function start(program, args) {
  const child = spawn(program, args, { ...inProject, stdio: 'ignore', detached: true })
  await once(child, 'spawn')
  undo.push(() => child.exitCode === null && process.kill(-child.pid))
}

async function freePort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return String(port)
}

async function startServer(program, argsFor) {
  const port = await freePort()
  await start(program, argsFor(port))
  const url = `http://127.0.0.1:${port}/`
  for (let tries = 0; tries < 600; tries++) {
    if (await fetch(url).catch(() => sleep(200))) return url
  }
  throw new Error(`${program} did not start.`)
}

/** Serves a bundler's output under `base`, with a page for `script` if it made none. */
async function serveOutput(directory, { base = '/', script } = {}) {
  const files = { [`${base}index.html`]: `<script type="module" src="${script}"></script>` }
  for (const entry of readdirSync(join(project, directory), { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name)
    if (entry.isFile()) files[base + relative(join(project, directory), path)] = readFileSync(path)
  }
  const site = await serve(files)
  undo.push(site.close)
  return new URL(`${base}index.html`, site.url).href
}

const withHolder = (url) => `${url}${url.includes('?') ? '&' : '?'}holder=${holder.url}`

async function inChromium(url) {
  const browser = await chromium.launch(launchOptions)
  undo.push(() => browser.close())
  const page = await browser.newPage()
  page.on('pageerror', (error) => console.error(error))
  await page.goto(withHolder(url), { timeout: CASE_MS })
}

async function inFirefox(url) {
  const args = await browserArguments('firefox', mkdtempSync(join(project, 'firefox-')), Number(await freePort()))
  await start(findProgram('firefox'), [...args, withHolder(url)])
}

async function inWebKit(url) {
  const driver = await startServer('xvfb-run', (port) => ['--auto-servernum', 'WebKitWebDriver', `--port=${port}`])
  const post = async (path, body) => (await fetch(driver + path, { method: 'POST', body: JSON.stringify(body) })).json()
  const { value } = await post('session', { capabilities: {} })
  if (value.error) throw new Error(value.message)
  undo.push(() => fetch(`${driver}session/${value.sessionId}`, { method: 'DELETE' }))
  await post(`session/${value.sessionId}/url`, { url: withHolder(url) })
}

const vite = () => build('vite', 'build', '--outDir=vite').then(() => serveOutput('vite'))
const webpack = () => build('webpack', '--mode=production').then(() => serveOutput('dist', { script: 'main.js' }))
const next = () =>
  build('next', 'build').then(() => startServer(tool('next'), (port) => ['start', '-H', '127.0.0.1', '-p', port]))

const CASES = {
  'Vite, dev': async () =>
    inChromium(await startServer(tool('vite'), (port) => ['--host=127.0.0.1', `--port=${port}`])),
  'Vite, build': async () => inChromium(await vite()),
  'Vite, in a Web Worker': async () => inChromium(`${await vite()}?worker`),
  async 'Vite, under a sub-path'() {
    await build('vite', 'build', '--outDir=nested', '--base=/apps/notes/')
    await inChromium(await serveOutput('nested', { base: '/apps/notes/' }))
  },
  webpack: async () => inChromium(await webpack()),
  'webpack, in a Web Worker': async () => inChromium(`${await webpack()}?worker`),
  async esbuild() {
    await build('esbuild', 'src/index.js', '--bundle', '--minify', '--format=esm', '--outdir=esbuild')
    await inChromium(await serveOutput('esbuild', { script: 'index.js' }))
  },
  'Next.js, client': async () => inChromium(await next()),
  async 'Next.js, server'() {
    deepStrictEqual((await fetch(withHolder(`${await next()}server`))).status, 200)
  },
  Firefox: async () => inFirefox(await vite()),
  WebKit: async () => inWebKit(await vite()),
  bun: () => promisify(execFile)(tool('bun'), ['src/program.js', holder.url], { ...inProject, timeout: CASE_MS }),
}

const chosen = Object.entries(CASES).filter(
  ([name]) => filters.length === 0 || filters.some((filter) => name.toLowerCase().includes(filter.toLowerCase())),
)
if (chosen.length === 0) {
  process.exitCode = 1
  console.log(`No case matches. They are: ${Object.keys(CASES).join('; ')}.`)
}
for (const [name, run] of chosen) {
  const over = new AbortController()
  const timer = setTimeout(() => over.abort(new Error('It did not report in time.')), CASE_MS)
  try {
    const [{ engine, ...outcome }] = await Promise.all([holder.nextReport(over.signal), run()])
    deepStrictEqual(outcome, { message: 'milk', record: 'record 7', isSigned: true })
    console.log(`ok      ${name} (${engine})`)
  } catch (error) {
    process.exitCode = 1
    console.log(`FAILED  ${name}\n${error.message}\n${error.stdout ?? ''}`)
  }
  clearTimeout(timer)
  over.abort()
  for (const step of undo.splice(0).reverse()) await step()
}
await holder.close()
