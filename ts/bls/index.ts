import wasm, { type Shares } from '../engine/generated/bls/index.js'
import { runJobs, workerLimit, type JobOptions, type Work } from '../engine/jobs.js'
import { loadEngine } from '../engine/load.js'
import { yieldIfDue } from '../engine/yield.js'
import { abortable, asBytes, asChoice, asInteger, asOptions, throwIfAborted } from '../input.js'
import { asMessage, asSuite } from '../verify/suite.js'
import { asKeyShares, asPartials, MAX_INDEX, type ShareList } from './shares.js'
import type { Bls, BlsOptions, Sharing } from './types.js'

export type { JobOptions } from '../engine/jobs.js'
export type { EngineName } from '../engine/load.js'
export { QuorateError, type ErrorCode } from '../error.js'
export type * from './types.js'

const SECRET_KEY_BYTES = 32
/** Shares copied into the engine at a time. */
const SHARES_PER_COPY = 4096
const JOB_OPTIONS = ['signal', 'onProgress', 'workers'] as const

const asSecretKey = (key: unknown): Uint8Array => asBytes(key, 'secretKey', SECRET_KEY_BYTES)
const asCount = (value: unknown, what: string): number => asInteger(value, what, 2, MAX_INDEX)

/** Loads the engine, once, and gives BLS and threshold BLS for one choice of group, suite and ids. */
export async function createBls(options?: BlsOptions): Promise<Bls> {
  const settings = asOptions(options, 'options', ['signatureGroup', 'suite', 'ids', 'engine', 'workers', 'signal'])
  const suite = asSuite(settings)
  const roots = asChoice(settings.ids ?? 'integers', 'ids', ['integers', 'roots']) === 'roots'
  if (settings.workers !== undefined) workerLimit(settings.workers)
  const engine = await abortable(loadEngine(wasm, settings), settings.signal)
  const scheme = new engine.exports.Bls(suite.signatureGroup === 'G1', suite.suite === 'pop', roots)

  async function interpolate(
    input: Partial<Sharing> & JobOptions,
    list: ShareList,
    options: JobOptions | undefined,
    start: (shares: Shares) => Work,
  ): Promise<Uint8Array> {
    const {
      signal,
      onProgress,
      workers = settings.workers,
    } = { ...input, ...asOptions(options, 'options', JOB_OPTIONS) }
    const size = input.size === undefined && !roots ? MAX_INDEX : asCount(input.size, 'size')
    const shares = scheme.collect(asCount(input.threshold, 'threshold'), size, list.count)
    try {
      for (let at = 0; at < list.count; at += SHARES_PER_COPY) {
        if (at > 0) await yieldIfDue()
        throwIfAborted(signal)
        shares.push(...list.pack(at, Math.min(list.count, at + SHARES_PER_COPY)))
      }
    } catch (error) {
      shares.free()
      throw error
    }
    return runJobs(engine, start(shares), { signal, onProgress, workers })
  }

  return {
    engine: engine.name,
    randomSecretKey: () => engine.exports.Bls.randomSecretKey(),
    publicKey: (secretKey) => scheme.publicKey(asSecretKey(secretKey)),
    sign: (secretKey, message) => scheme.sign(asSecretKey(secretKey), asMessage(message)),
    provePossession: (secretKey) => scheme.provePossession(asSecretKey(secretKey)),

    verify(publicKey, message, signature) {
      const [key, data, point] = [asBytes(publicKey, 'publicKey'), asMessage(message), asBytes(signature, 'signature')]
      return fits(key, point) && scheme.verify(key, data, point)
    },

    verifyPossession(publicKey, proof) {
      const [key, point] = [asBytes(publicKey, 'publicKey'), asBytes(proof, 'proof')]
      return fits(key, point) && scheme.verifyPossession(key, point)
    },

    split(secretKey, sharing) {
      const { threshold, size } = asOptions(sharing, 'The sharing', ['threshold', 'size'])
      const dealt = scheme.split(asSecretKey(secretKey), asCount(threshold, 'threshold'), asCount(size, 'size'))
      const stride = SECRET_KEY_BYTES + suite.publicKeyLength
      const shares = Array.from({ length: dealt.length / stride }, (_, at) => ({
        index: at + 1,
        secretKey: dealt.slice(at * stride, at * stride + SECRET_KEY_BYTES),
        publicKey: dealt.slice(at * stride + SECRET_KEY_BYTES, (at + 1) * stride),
      }))
      dealt.fill(0)
      return { publicKey: scheme.publicKey(secretKey), shares }
    },

    async aggregate(input, options) {
      const given = asOptions(input, 'The argument')
      const key = new Uint8Array(asBytes(given.publicKey, 'publicKey', suite.publicKeyLength))
      const message = new Uint8Array(asMessage(given.message))
      const list = asPartials(input.partials, suite)
      const output = await interpolate(given, list, options, (shares) => shares.aggregate(key, message))
      const rejected = new Uint32Array(output.slice(suite.signatureLength).buffer)
      return { signature: output.slice(0, suite.signatureLength), rejected: Array.from(rejected) }
    },

    async recoverPublicKey(input, options) {
      const given = asOptions(input, 'The argument')
      return interpolate(given, asKeyShares(given.shares!, suite), options, (shares) => shares.recoverPublicKey())
    },
  }

  /** Checked here too, so that an absurdly long argument is never copied into the engine. */
  function fits(key: Uint8Array, signature: Uint8Array): boolean {
    return key.length === suite.publicKeyLength && signature.length === suite.signatureLength
  }
}
