import { equalBytes } from '@noble/curves/utils.js'

import { createBls } from '../../dist/bls/index.js'
import { randomBytes, randomSubset } from '../lib/random.js'
import { loadBlsEth, loadMcl } from '../lib/peers.js'

function parsed(Type, bytes) {
  const value = new Type()
  value.deserialize(bytes)
  return value
}

const allEqual = (_, ours, peers) => Object.values(peers).every((theirs) => equalBytes(ours, theirs))

function signing(signatureGroup, target) {
  return {
    name: `Sign, signature in ${signatureGroup}`,
    target,
    everywhere: true,
    async setup({ engine }) {
      const [bls, mcl] = [await createBls({ engine, signatureGroup }), await loadMcl()]
      const hash = mcl[`hashAndMapTo${signatureGroup}`]
      return {
        input: () => ({ secretKey: bls.randomSecretKey(), message: randomBytes(32) }),
        ours: ({ secretKey, message }) => bls.sign(secretKey, message),
        peers: {
          'mcl-wasm': ({ secretKey, message }) => mcl.mul(hash(message), parsed(mcl.Fr, secretKey)).serialize(),
        },
        check: allEqual,
      }
    },
  }
}

async function blsEthVerifier() {
  const { PublicKey, Signature } = await loadBlsEth()
  const verify = ({ publicKey, message, signature }) =>
    parsed(PublicKey, publicKey).verify(parsed(Signature, signature), message)
  return { peers: { 'bls-eth-wasm': verify } }
}

/** mcl's fastest way: one Miller loop for both pairings, with the generator's lines worked out ahead. */
async function mclVerifier(bls) {
  const mcl = await loadMcl()
  const generator = parsed(mcl.G2, bls.publicKey(new Uint8Array(32).with(31, 1)))
  const lines = new mcl.PrecomputedG2(mcl.neg(generator))
  const verify = ({ publicKey, message, signature }) => {
    const [key, point] = [parsed(mcl.G2, publicKey), parsed(mcl.G1, signature)]
    return mcl.finalExp(mcl.precomputedMillerLoop2mixed(mcl.hashAndMapToG1(message), key, point, lines)).isOne()
  }
  return { peers: { 'mcl-wasm': verify }, close: () => lines.destroy() }
}

function verifying(signatureGroup, peer) {
  return {
    name: `Verify, signature in ${signatureGroup}`,
    target: 3,
    everywhere: true,
    async setup({ engine }) {
      const bls = await createBls({ engine, signatureGroup })
      return {
        ...(await peer(bls)),
        input() {
          const [secretKey, message, valid] = [bls.randomSecretKey(), randomBytes(32), Math.random() < 0.9]
          const signature = bls.sign(secretKey, valid ? message : 'another')
          return { publicKey: bls.publicKey(secretKey), message, signature, valid }
        },
        ours: ({ publicKey, message, signature }) => bls.verify(publicKey, message, signature),
        check: ({ valid }, ours, peers) => [ours, ...Object.values(peers)].every((verdict) => verdict === valid),
      }
    },
  }
}

function aggregating(threshold, target) {
  const size = 2 * threshold - 1
  return {
    name: `Aggregate and verify, ${threshold} of ${size}`,
    target,
    async setup({ engine }) {
      const bls = await createBls({ engine, workers: 0 })
      const { Id, PublicKey, Signature } = await loadBlsEth()
      const { publicKey, shares } = bls.split(bls.randomSecretKey(), { threshold, size })
      const toId = ({ index }) => {
        const id = new Id()
        id.setInt(index)
        return id
      }
      const recover = ({ message, partials }) => {
        const signature = new Signature()
        signature.recover(
          partials.map((partial) => parsed(Signature, partial.signature)),
          partials.map(toId),
        )
        return parsed(PublicKey, publicKey).verify(signature, message) && signature.serialize()
      }
      return {
        input() {
          const message = randomBytes(32)
          const sign = ({ index, secretKey }) => ({ index, signature: bls.sign(secretKey, message) })
          return { threshold, size, publicKey, message, partials: randomSubset(shares, threshold).map(sign) }
        },
        ours: async (input) => (await bls.aggregate(input)).signature,
        peers: { 'bls-eth-wasm': recover },
        check: allEqual,
      }
    },
  }
}

export default [
  signing('G2', 2.5),
  verifying('G2', blsEthVerifier),
  signing('G1', 2),
  verifying('G1', mclVerifier),
  ...[2, 4, 8, 16].map((threshold) => aggregating(threshold, 2.5)),
  aggregating(1024, 6),
]
