// Runs rows, in any runtime. Each file in ../rows exports an array of them as its default, and one
// named *.node.js stays out of browsers. Load peers inside `setup`, so that other rows do not pay.
//
// A comparison:
//   { name, target, integerTarget?, items?, peerItems?, leastRounds?, slow?, everywhere?, async setup({ engine }) }
// where `target` is the wanted ratio to the fastest peer, times are divided by `items` (a slow
// peer's by `peerItems`, if it does fewer), and `setup` gives
//   { input(), ours(input), peers: { name(input) }, check(input, ours, peers), settle?(), close?() }.
// `input` makes fresh random data and is not timed. `check` gets the outputs, the peers' by name, and
// must return true. `settle` runs, untimed, before each contender. Any of them may be async.
//
// Any other measurement:
//   { name, goal, table?, slow?, async measure({ engine, seconds }) }
// which returns { text, met }, and goes in the table 'scale' of docs/performance.md or in the one
// that it names. A table that the page lacks gets a section of that name.
// It may add `cells` and a `column` to replace the usual headings, and `charts`, the SVG for each of some files beside that page.
import { createBls } from '../../dist/bls/index.js'
import { median } from './statistics.js'

const WARM_UP_SHARE = 0.25
const LEAST_ROUNDS = 3
/** A sample is at least this long, because browsers blur their clocks. */
const SAMPLE_MS = 3

async function timeEach(contender, inputs) {
  const outputs = []
  const start = performance.now()
  for (const input of inputs) {
    const output = contender(input)
    outputs.push(output instanceof Promise ? await output : output)
  }
  return { ms: (performance.now() - start) / inputs.length, outputs }
}

/** Gives every contender the same fresh inputs, one after another, and checks what each returns. */
async function playRound(name, { input, ours, peers, check, settle }, batch, round) {
  const inputs = []
  while (inputs.length < batch) inputs.push(await input())
  const contenders = Object.entries({ ours, ...peers })
  const runs = {}
  for (const [who, contender] of round % 2 ? contenders.reverse() : contenders) {
    await settle?.()
    runs[who] = await timeEach(contender, inputs)
  }
  for (const [at, each] of inputs.entries()) {
    const theirs = Object.fromEntries(Object.keys(peers).map((peer) => [peer, runs[peer].outputs[at]]))
    if ((await check(each, runs.ours.outputs[at], theirs)) !== true) throw new Error(`${name}: a result is wrong.`)
  }
  // Engines install optimised code between tasks.
  await new Promise((resolve) => setTimeout(resolve))
  return runs
}

async function compare(row, { engine, seconds }) {
  const contest = await row.setup({ engine })
  try {
    let batch = 1
    const warm = performance.now() + seconds * 1000 * WARM_UP_SHARE
    do {
      const { ours } = await playRound(row.name, contest, batch, 0)
      batch = Math.min(batch * 4, Math.ceil(SAMPLE_MS / ours.ms))
    } while (performance.now() < warm)

    const rounds = []
    const end = performance.now() + seconds * 1000
    while (rounds.length < (row.leastRounds ?? LEAST_ROUNDS) || performance.now() < end) {
      rounds.push(await playRound(row.name, contest, batch, rounds.length))
    }
    const items = (who) => (who === 'ours' ? row.items : (row.peerItems ?? row.items)) ?? 1
    const typical = (who) => median(rounds.map((runs) => runs[who].ms)) / items(who)
    const peers = Object.keys(contest.peers).map((peer) => ({ peer, peerMs: typical(peer) }))
    const [fastest] = peers.sort((a, b) => a.peerMs - b.peerMs)
    const ms = typical('ours')
    const ratio = fastest.peerMs / ms
    const target = engine === 'fma' ? (row.target ?? 1) : (row.integerTarget ?? 1)
    return { ms, ...fastest, ratio, target, met: ratio >= target, rounds: rounds.length }
  } finally {
    await contest.close?.()
  }
}

function runtimeVersion() {
  const { bun, node } = globalThis.process?.versions ?? {}
  if (bun ?? node) return bun ? `bun ${bun}` : `Node ${node}`
  const [, browser, version] = /(Firefox|Chrome)\/(\d+)/.exec(navigator.userAgent)
  return `${globalThis.chrome?.runtime?.id ? 'Extension' : browser.replace('Chrome', 'Chromium')} ${version}`
}

export async function runRows(rows, { runtime, engine: forced, filters, everywhere, slow, seconds }, onResult) {
  const { engine } = await createBls({ engine: forced })
  const named = ({ name }) => filters.some((filter) => name.toLowerCase().includes(filter.toLowerCase()))
  for (const row of rows) {
    if ((filters.length > 0 && !named(row)) || (row.slow && !slow) || (everywhere && !row.everywhere)) continue
    const { name, goal, table = 'scale' } = row
    let figures
    try {
      figures = row.measure
        ? { table, goal, ...(await row.measure({ engine, seconds })) }
        : await compare(row, { engine, seconds })
    } catch (error) {
      figures = { failure: `${error}\n${error?.stack}` }
    }
    await onResult({ name, runtime, version: runtimeVersion(), engine, ...figures })
  }
}
