// Inputs for one player of a committee far too large to simulate.
import { bls12_381 } from '@noble/curves/bls12-381.js'
import { bytesToNumberBE, concatBytes, numberToBytesBE, numberToBytesLE } from '@noble/curves/utils.js'
import { blake3 } from '@noble/hashes/blake3.js'

import { contribute, createPlayer, loadKzg, startCeremony } from '../../dist/vss/index.js'

const { Fr } = bls12_381.fields
const GENERATOR = bls12_381.G1.Point.BASE.toBytes()
const ID = 'bench'

const u32 = (number) => numberToBytesLE(number, 4)
const text = (string) => new TextEncoder().encode(string)
const hash = (dkLen, tag, ...fields) =>
  blake3(concatBytes(...[text(tag), ...fields].flatMap((field) => [u32(field.length), field])), { dkLen })

export const valueOf = (share) => share.subarray(2, 34)
export const proofOf = (share) => share.subarray(38)

/** A call's output and the processor time that it took, which other programs disturb less than the clock. */
export async function timed(call) {
  const before = process.cpuUsage()
  const output = await call()
  const { user, system } = process.cpuUsage(before)
  return { output, ms: (user + system) / 1000 }
}

/** Parameters of exactly `powers`, as the paper has them. */
export async function ownParameters(powers, engine) {
  let file = await startCeremony({ powers, engine })
  for (let turn = 0; turn < 2; turn++) ({ file } = await contribute(file, { engine }))
  return { file, kzg: await loadKzg(file, { engine }) }
}

/** Player 1 of t out of 2t - 1, where t is the parameters' number of powers. */
export function firstPlayer(kzg, options) {
  const threshold = kzg.maxThreshold.kzg
  return createPlayer(kzg, {
    id: ID,
    threshold,
    size: 2 * threshold - 1,
    index: 1,
    reliableBroadcast: true,
    ...options,
  })
}

/**
 * What player 1 receives in a key generation, given its own dealing. t must be a power of two.
 *
 * Dealing n times would take days. So every dealer deals that one polynomial, with a proof of possession of its own.
 * Verification cannot tell: it decodes, checks and weighs every dealer's points by themselves.
 */
export function everyonesDealing(kzg, { broadcast, direct }, proofs) {
  const [size, threshold] = [direct.length, kzg.maxThreshold.kzg]
  // Every other player's point makes up the roots of order t, over which the values average to the secret.
  const total = direct.reduce((sum, share, at) => (at % 2 ? sum : sum + bytesToNumberBE(valueOf(share))), 0n)
  const secret = Fr.div(Fr.create(total), BigInt(threshold))
  const settings = concatBytes(u32(threshold), u32(size), u32(0), Uint8Array.of(proofs === 'amt', 0))
  const session = hash(32, 'quorate/vss/session', kzg.digest, text(ID), settings)
  const [commitment, key] = [broadcast.subarray(2, 50), broadcast.subarray(50, 98)]
  const broadcasts = direct.map((_, at) => {
    // The nonce is 1, so the announcement is the generator.
    const statement = [session, u32(at + 1), commitment, u32(1), GENERATOR, key, GENERATOR]
    const challenge = Fr.create(bytesToNumberBE(hash(64, 'quorate/vss/possession', ...statement)))
    const dealing = broadcast.slice()
    dealing.set(numberToBytesBE(challenge, 32), 146)
    dealing.set(numberToBytesBE(Fr.sub(1n, Fr.mul(challenge, secret)), 32), 178)
    return dealing
  })
  return { broadcasts, direct: direct.map(() => direct[0].slice()) }
}

export const accusedIn = (complaints) => (complaints.length - 38) / 4

/** One player's dealing and its verification of everyone's, with the rest of the run as a check. */
export async function dealAndVerify(kzg) {
  const player = firstPlayer(kzg)
  const dealing = await timed(() => player.deal())
  const incoming = everyonesDealing(kzg, dealing.output, 'amt')
  const verifying = await timed(() => player.verify(incoming))
  await player.answer(incoming.direct.map(() => verifying.output))
  const { disqualified, complaints } = await player.finish()
  if (disqualified.length + complaints.length > 0) throw new Error('A good dealing was refused.')
  return { dealMs: dealing.ms, verifyMs: verifying.ms }
}
