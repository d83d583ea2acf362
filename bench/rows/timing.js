import { createBls } from '../../dist/bls/index.js'
import { randomBytes } from '../lib/random.js'
import { FIXED_SCALAR, timingRow } from '../lib/timing.js'

function blsRow(name, signatureGroup, operation) {
  const setup = async ({ engine }) => {
    const bls = await createBls({ engine, signatureGroup })
    return {
      input: (fixed) => ({
        secretKey: [bls.randomSecretKey(), FIXED_SCALAR][+fixed].slice(),
        message: randomBytes(32),
      }),
      run: ({ secretKey, message }) => operation(bls, secretKey, message),
    }
  }
  return timingRow(name, setup)
}

export default [
  blsRow('sign in G2', 'G2', (bls, key, message) => bls.sign(key, message)),
  blsRow('sign in G1', 'G1', (bls, key, message) => bls.sign(key, message)),
  blsRow('public key in G1', 'G2', (bls, key) => bls.publicKey(key)),
  blsRow('public key in G2', 'G1', (bls, key) => bls.publicKey(key)),
  blsRow('split, 2 of 3', 'G2', (bls, key) => bls.split(key, { threshold: 2, size: 3 })),
]
