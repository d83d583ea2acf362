import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'

import { duration } from '../lib/format.js'
import { inFreshProcess } from '../lib/fresh-process.js'
import { median } from '../lib/statistics.js'

const here = (path) => fileURLToPath(new URL(path, import.meta.url))

const timed = (body) => `const start = performance.now()\n${body}\nconsole.log(performance.now() - start)`

export default [
  {
    name: 'Aggregate 2^20 of 2^21 - 1, stall and memory',
    goal: 'at most 50 ms, 2 GiB',
    slow: true,
    measure({ engine }) {
      const { ms, stallMs, kibibytes } = inFreshProcess(
        engine,
        `import { createBls } from 'quorate/bls'
        import { largeAggregations } from './bench/lib/large.js'
        const times = await largeAggregations(await createBls({ signatureGroup: 'G1', ids: 'roots' }))(2 ** 20, 0)
        console.log(JSON.stringify({ ...times, kibibytes: process.resourceUsage().maxRSS }))`,
      )
      const text = `${duration(ms)}, ${duration(stallMs)}, ${Math.ceil(kibibytes / 1024)} MiB`
      return { text, met: stallMs <= 50 && kibibytes <= 2 ** 21 }
    },
  },
  {
    name: 'Import and first signature',
    goal: 'under 40 ms',
    measure({ engine }) {
      const programs = [
        `const bls = await (await import('quorate/bls')).createBls()
        bls.sign(bls.randomSecretKey(), 'message')`,
        `const { default: mcl } = await import('mcl-wasm')
        await mcl.init(mcl.BLS12_381)
        mcl.mul(mcl.hashAndMapToG2('message'), mcl.hashToFr('key')).serialize()`,
      ]
      const rounds = Array.from({ length: 9 }, () => programs.map((body) => inFreshProcess(engine, timed(body))))
      const [ours, mcl] = programs.map((_, at) => median(rounds.map((round) => round[at])))
      return { text: `${duration(ours)} (mcl-wasm ${duration(mcl)})`, met: ours < 40 }
    },
  },
  {
    name: 'Size of quorate/bls with both builds, gzipped',
    goal: 'at most 200 kB',
    async measure() {
      const { build } = await import('esbuild')
      const options = { bundle: true, minify: true, format: 'esm', write: false, metafile: true }
      const { outputFiles, metafile } = await build({ entryPoints: [here('../../dist/bls/index.js')], ...options })
      if (Object.keys(metafile.inputs).some((file) => file.includes('libp2p'))) throw new Error('It pulls in libp2p.')
      const kilobytes = Math.ceil(gzipSync(outputFiles[0].contents, { level: 9 }).length / 1000)
      return { text: `${kilobytes} kB`, met: kilobytes <= 200 }
    },
  },
]
