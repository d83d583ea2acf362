import { equalBytes } from '@noble/curves/utils.js'

import { loadCurve, randomScalars, toMcl } from '../lib/curve.js'
import { loadMcl } from '../lib/peers.js'

/** mcl orders an Fp2 element's halves the other way round in this mode. */
function gtBytes(element) {
  const bytes = element.serialize()
  return bytes.map((_, at) => bytes[at % 96 < 48 ? at + 48 : at - 48])
}

export default [
  {
    name: 'Pairing',
    target: 4,
    integerTarget: 2,
    everywhere: true,
    async setup({ engine }) {
      const [curve, mcl] = [await loadCurve(engine), await loadMcl()]
      return {
        input() {
          const [p, q] = [curve.G1Points, curve.G2Points].map((Points) => Points.generatorTimes(randomScalars(1)))
          return { p, q, theirs: [toMcl(mcl.G1, p.compressed()), toMcl(mcl.G2, q.compressed())] }
        },
        ours: ({ p, q }) => curve.pairingProduct(p, q),
        peers: { 'mcl-wasm': ({ theirs }) => mcl.pairing(...theirs) },
        check: (_, ours, peers) => equalBytes(ours, gtBytes(peers['mcl-wasm'])),
      }
    },
  },
]
