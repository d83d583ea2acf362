// Both sides start from parsed points, and get fresh scalars each round in the form that they take.
import { concatBytes, equalBytes } from '@noble/curves/utils.js'

import { loadCurve, randomScalars, toMcl } from '../lib/curve.js'
import { loadMcl } from '../lib/peers.js'

const pieces = (bytes, length) =>
  Array.from({ length: bytes.length / length }, (_, at) => bytes.subarray(at * length, (at + 1) * length))
const littleEndian = (bytes, length) => pieces(bytes, length).map((piece) => piece.toReversed())

function g1(bits) {
  return {
    name: `G1 MSM, 2^${bits}`,
    target: 2,
    async setup({ engine }) {
      const [curve, { msm }] = [await loadCurve(engine), await import('montgomery')]
      const points = curve.G1Points.generatorTimes(randomScalars(2 ** bits))
      const theirs = pieces(points.uncompressed(), 96).map((point) => [...littleEndian(point, 48), false])
      return {
        input() {
          const scalars = randomScalars(2 ** bits)
          return { scalars, reversed: littleEndian(scalars, 32) }
        },
        ours: ({ scalars }) => points.msmVartime(scalars).uncompressed(),
        peers: { montgomery: ({ reversed }) => msm(reversed, theirs).result },
        check: (_, ours, { montgomery: [x, y] }) => equalBytes(ours, concatBytes(x.toReversed(), y.toReversed())),
        close: () => points.free(),
      }
    },
  }
}

/** mcl-wasm refuses 4096 G2 points in one call. */
const HALVES = [[0, 2048], [2048]]

const g2 = {
  name: 'G2 MSM, 2^12',
  target: 5,
  async setup({ engine }) {
    const [curve, mcl, { buildBls12381 }] = [await loadCurve(engine), await loadMcl(), await import('ffjavascript')]
    const { G2 } = await buildBls12381(true)
    const points = curve.G2Points.generatorTimes(randomScalars(4096))
    const forFf = await G2.batchUtoLEM(points.uncompressed())
    mcl.verifyOrderG2(false)
    const forMcl = pieces(points.compressed(), 96).map((point) => toMcl(mcl.G2, point))
    mcl.verifyOrderG2(true)
    return {
      input() {
        const scalars = randomScalars(4096)
        const parsed = pieces(scalars, 32).map((scalar) => toMcl(mcl.Fr, scalar))
        return { scalars, parsed, reversed: Buffer.concat(littleEndian(scalars, 32)) }
      },
      ours: ({ scalars }) => points.msmVartime(scalars),
      peers: {
        ffjavascript: ({ reversed }) => G2.multiExpAffine(forFf, reversed),
        'mcl-wasm': ({ parsed }) =>
          mcl.add(...HALVES.map((half) => mcl.mulVec(forMcl.slice(...half), parsed.slice(...half)))),
      },
      check: (_, ours, peers) =>
        equalBytes(ours.uncompressed(), G2.toUncompressed(peers.ffjavascript)) &&
        equalBytes(ours.compressed(), peers['mcl-wasm'].serialize()),
      close: () => points.free(),
    }
  },
}

export default [...[8, 10, 12, 14, 16].map(g1), g2]
