// Figure 2 of Tomescu and others, "Towards Scalable Threshold Cryptosystems", measured on this library.
import { createBls } from '../../dist/bls/index.js'
import { reconstruct } from '../../dist/vss/index.js'
import { accusedIn, everyonesDealing, firstPlayer, ownParameters, proofOf, timed, valueOf } from './committees.js'
import { drawPanels } from './panels.js'
import { randomSubset } from './random.js'

/** The highest log t. */
const LARGEST = { amt: 10, kzg: 9 }
const PANELS = {
  a: ['Threshold BLS aggregation', 'ms'],
  b: ['Dealing', 'ms'],
  c: ["A DKG player's traffic in dealing, up and down", 'kB'],
  d: ['VSS verification', 'ms'],
  e: ['VSS reconstruction', 'ms'],
  f: ['VSS, end to end', 'ms'],
  g: ['DKG verification', 'ms'],
  h: ['DKG reconstruction', 'ms'],
  i: ['DKG, end to end', 'ms'],
}

function expect(holds, what) {
  if (!holds) throw new Error(`${what} is wrong.`)
}

const spoiled = (bytes, at) => bytes.with(at, bytes[at] ^ 1)

async function aggregate(engine, threshold, ids) {
  const [bls, size, message] = [
    await createBls({ engine, signatureGroup: 'G1', ids, workers: 0 }),
    2 * threshold - 1,
    'x',
  ]
  const { publicKey, shares } = bls.split(bls.randomSecretKey(), { threshold, size })
  const sign = ({ index, secretKey }) => ({ index, signature: bls.sign(secretKey, message) })
  const partials = randomSubset(shares, threshold).map(sign)
  return (await timed(() => bls.aggregate({ threshold, size, publicKey, message, partials }))).ms
}

/** Times one sharing, in which player 1 deals. The worst case has t - 1 bad shares. */
async function share(kzg, proofs, threshold) {
  const player = firstPlayer(kzg, { proofs, dealer: 1 })
  const { output: dealt, ms: deal } = await timed(() => player.deal())
  const { output: complaints, ms: verify } = await timed(() => player.verify({ broadcasts: [dealt.broadcast] }))
  await player.answer(dealt.direct.map(() => complaints))
  const { record } = await player.finish()

  const all = dealt.direct.map((bytes, at) => ({ index: at + 1, secretKey: valueOf(bytes), proof: proofOf(bytes) }))
  const shuffled = randomSubset(all, all.length)
  const recover = async (shares, checkAll) => {
    const { output, ms } = await timed(() => reconstruct(kzg, { record, shares }, { checkAll }))
    expect(output.rejected.length === shares.length - threshold, 'A reconstruction')
    return ms
  }
  const good = shuffled.slice(0, threshold)
  const bad = shuffled.slice(threshold).map((each) => ({ ...each, secretKey: spoiled(each.secretKey, 31) }))
  const [optimistic, checked, worst] = [
    await recover(good, false),
    await recover(good, true),
    await recover([...good, ...bad], true),
  ]
  return { deal, verify, optimistic, checked, worst }
}

/** Times one player's verification in a key generation, where `liars` dealers sent it a bad share. */
async function verifyAll(kzg, proofs, liars) {
  const player = firstPlayer(kzg, { proofs })
  const dealt = await player.deal()
  const incoming = everyonesDealing(kzg, dealt, proofs)
  const others = [...incoming.direct.keys()].slice(1)
  for (const at of randomSubset(others, liars)) incoming.direct[at] = spoiled(incoming.direct[at], 33)
  const { output, ms } = await timed(() => player.verify(incoming))
  player.close()
  expect(accusedIn(output) === liars, 'A list of complaints')
  return { ms, bytes: others.length * (2 * dealt.direct[0].length + dealt.broadcast.length) + dealt.broadcast.length }
}

async function measure(engine, log, plot) {
  const threshold = 2 ** log
  for (const ids of ['roots', 'integers']) plot('a', `ids: ${ids}`, await aggregate(engine, threshold, ids))
  const { kzg } = await ownParameters(threshold, engine)
  // The first commitments build tables, which would be charged to one proof system only.
  await firstPlayer(kzg).deal()
  for (const proofs of ['amt', 'kzg'].filter((proofs) => log <= LARGEST[proofs])) {
    const { deal, verify, optimistic, checked, worst } = await share(kzg, proofs, threshold)
    const [clean, dirty] = [await verifyAll(kzg, proofs, 0), await verifyAll(kzg, proofs, threshold - 1)]
    const [vss, dkg] = proofs === 'amt' ? ['AMT VSS', 'AMT DKG'] : ['eVSS', 'eJF-DKG']
    const plotBoth = (panel, name, best, bad) => [plot(panel, name, best), plot(panel, `${name}, worst case`, bad)]
    plot('b', vss, deal)
    plot('c', dkg, clean.bytes / 1000)
    plot('d', vss, verify)
    plotBoth('e', vss, checked, worst)
    plotBoth('f', vss, deal + verify + checked, deal + verify + worst)
    plotBoth('g', dkg, clean.ms, dirty.ms)
    plotBoth('h', dkg, optimistic, optimistic + worst)
    plotBoth('i', dkg, deal + clean.ms + optimistic, deal + dirty.ms + optimistic + worst)
  }
}

export async function drawFigure(engine) {
  // Warms the compiler up.
  await measure(engine, 5, () => {})
  const panels = Object.entries(PANELS).map(([letter, [title, unit]]) => ({ letter, title, unit, lines: {} }))
  for (let log = 1; log <= LARGEST.amt; log++) {
    await measure(engine, log, (letter, name, y) => {
      const { lines } = panels.find((panel) => panel.letter === letter)
      lines[name] = [...(lines[name] ?? []), { x: log, y }]
    })
  }
  return { svg: drawPanels(`t of n = 2t - 1, one thread, ${engine} build. Across: log₂ t.`, panels), panels }
}
