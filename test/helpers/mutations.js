// Seeded damage for property tests of parsers. With QUORATE_FUZZ_SECONDS, each runs for that much processor time.
import { createHash } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import { inspect } from 'node:util'

const FUZZ_SECONDS = Number(process.env.QUORATE_FUZZ_SECONDS ?? 0)
const [MOST_PARENTS, MOST_GENERATIONS] = [256, 8]
const EDGE_BYTES = [0, 1, 0x0a, 0x20, 0x22, 0x2f, 0x5c, 0x7f, 0x80, 0xfe, 0xff]
const ODD_VALUES = [
  ...[null, undefined, true, false, 0, -1, 1.5, 2 ** 32, 2 ** 53, 1e308],
  ...['', '0', '__proto__', '\ud800', '\u0000', 'x'.repeat(70_000)],
  ...[[], [[]], [null], {}, { length: 2 ** 32 }, { toString: 1, valueOf: 1 }],
]

/** Processor time says little of how long a busy machine takes, so a long run has no timeout. */
export const MUTATION_TIMEOUT = FUZZ_SECONDS > 0 ? 0 : 60_000

/** A function that gives whole numbers below its argument, the same for the same seed. */
export function seededPicker(seed) {
  let state = createHash('sha256').update(seed).digest().readUInt32LE() | 1
  return (bound) => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return Math.floor(((state >>> 0) / 2 ** 32) * bound)
  }
}

/** A copy with one to three changes: a bit, a byte, a length of all ones, a cut, or a run dropped or repeated. */
export function mutateBytes(sample, below) {
  let bytes = Buffer.from(sample)
  for (let left = 1 + below(3); left > 0; left--) {
    const at = below(bytes.length)
    const end = Math.min(bytes.length, at + 1 + below(16))
    const [before, run, after] = [bytes.subarray(0, at), bytes.subarray(at, end), bytes.subarray(end)]
    const changes = [
      () => void (bytes[at] ^= 1 << below(8)),
      () => void (bytes[at] = EDGE_BYTES[below(EDGE_BYTES.length)]),
      () => bytes.fill(0xff, at, Math.min(end, at + 4)),
      () => before,
      () => Buffer.concat([before, after]),
      () => Buffer.concat([before, run, run, after]),
      () => Buffer.concat([bytes, run]),
    ]
    bytes = changes[below(changes.length)]() ?? bytes
  }
  return new Uint8Array(bytes)
}

export const mutateText = (text, below) => Buffer.from(mutateBytes(Buffer.from(text), below)).toString()

/** A copy of plain data, with one value at any depth changed, or replaced by one of another kind. */
export function mutateValue(value, below) {
  if (value instanceof Uint8Array && below(4) > 0) return mutateBytes(value, below)
  if (typeof value === 'string' && below(2) > 0) return mutateText(value, below)
  const keys = typeof value === 'object' && value !== null ? Object.keys(value) : []
  if (keys.length === 0 || value instanceof Uint8Array || below(8) === 0) return ODD_VALUES[below(ODD_VALUES.length)]
  const key = keys[below(keys.length)]
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: mutateValue(value[key], below) })
}

/**
 * Calls `check(mutant, sample)` for `count` mutants of the samples, which are bytes, text or plain data. `check` parses
 * one, and asserts what must hold if that succeeds. A QuorateError is a refusal, and any other error fails the test.
 * A long run also damages again what was accepted, to get past the first checks with several changes at once.
 */
export async function checkMutants({ seed, samples, count = 1000, mutate }, check) {
  const [below, started] = [seededPicker(seed), process.cpuUsage()]
  const seconds = () => Object.values(process.cpuUsage(started)).reduce((user, system) => user + system) / 1e6
  const originals = samples.map((sample) => ({ sample, input: sample, generation: 0 }))
  const [parents, outcome] = [[], { accepted: 0, refused: 0 }]
  for (let round = 0; round < count || seconds() < FUZZ_SECONDS; round++) {
    // What a WeakRef points to is kept until the event loop turns.
    if (round >= count && round % 1000 === 0) await setImmediate()
    const pool = round >= count && parents.length > 0 && below(2) === 0 ? parents : originals
    const { sample, input, generation } = pool[below(pool.length)]
    const byKind = input instanceof Uint8Array ? mutateBytes : typeof input === 'string' ? mutateText : mutateValue
    let mutant
    try {
      await check((mutant = (mutate ?? byKind)(input, below)), sample)
      if (generation < MOST_GENERATIONS) parents.push({ sample, input: mutant, generation: generation + 1 })
      if (parents.length > MOST_PARENTS) parents.shift()
      outcome.accepted++
    } catch (cause) {
      if (cause?.name !== 'QuorateError') {
        throw new Error(`Mutant ${round} of "${seed}": ${inspect(mutant, { maxStringLength: 300 })}`, { cause })
      }
      outcome.refused++
    }
  }
  if (FUZZ_SECONDS > 0) console.log(`Fuzzed ${seed} for ${Math.floor(seconds())} s:`, outcome)
  return outcome
}
