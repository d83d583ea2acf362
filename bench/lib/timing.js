// Welch's t-test between one fixed secret and random ones, after Reparaz, Balasch and Verbauwhede's dudect.
import { quantile, welchT } from './statistics.js'

const LEAK = 4.5
const BATCH = 64
/** Interrupts make the slow tail noisy, so the test also runs on the samples below these quantiles. */
const CROPS = [0.5, 0.9, 0.99]

/** The fixed secret is the scalar 1, on which variable-time code takes every short cut. */
export const FIXED_SCALAR = new Uint8Array(32).with(31, 1)

async function sample({ input, run }, seconds) {
  const samples = []
  for (const end = performance.now() + seconds * 1000; performance.now() < end;) {
    const classes = Array.from({ length: BATCH }, () => Math.random() < 0.5)
    const inputs = await Promise.all(classes.map(input))
    for (const [at, fixed] of classes.entries()) {
      const start = performance.now()
      const output = run(inputs[at])
      if (output instanceof Promise) await output
      samples.push({ ms: performance.now() - start, fixed })
    }
  }
  return samples
}

/**
 * A row for one operation. `setup({ engine })` gives `{ input(fixed), run(input) }`, and only `run` is timed.
 * `input` should do the same work and allocation for both classes. A `control` is variable-time, and must be caught.
 */
export function timingRow(name, setup, { control = false } = {}) {
  return {
    name: `Timing: ${name}`,
    table: 'timing',
    goal: `${control ? 'over' : 'under'} ${LEAK}`,
    async measure({ engine, seconds }) {
      const operation = await setup({ engine })
      await sample(operation, seconds / 4)
      const samples = await sample(operation, 2 * seconds)
      const all = samples.map(({ ms }) => ms)
      const statistics = CROPS.map((crop) => {
        const limit = quantile(all, crop)
        const of = (wanted) => samples.filter(({ fixed }) => fixed === wanted).map(({ ms }) => ms)
        const [fixed, random] = [true, false].map((wanted) => of(wanted).filter((ms) => ms <= limit))
        // A gross leak leaves one class out of the lower crops.
        return Math.min(fixed.length, random.length) < 2 ? 0 : Math.abs(welchT(fixed, random)) || 0
      })
      const t = Math.max(...statistics)
      return { text: `${t.toFixed(1)} (${samples.length} runs)`, met: t > LEAK === control }
    },
  }
}
