// The secret operations that batches use, on the bare curve.
import { loadCurve, randomScalars } from '../lib/curve.js'
import { FIXED_SCALAR, timingRow } from '../lib/timing.js'

const secret = (fixed) => [randomScalars(1), FIXED_SCALAR][+fixed].slice()
const randomPoint = (Points) => Points.generatorTimes(randomScalars(1))

function multiplication(name, group, method, options) {
  const setup = async ({ engine }) => {
    const point = randomPoint((await loadCurve(engine))[`${group}Points`])
    return { input: secret, run: (scalar) => point[method](scalar).free() }
  }
  return timingRow(name, setup, options)
}

export default [
  multiplication('G1 times a secret', 'G1', 'times'),
  multiplication('G2 times a secret', 'G2', 'times'),
  timingRow('GT times a secret', async ({ engine }) => {
    const curve = await loadCurve(engine)
    const element = curve.pairingProduct(randomPoint(curve.G1Points), randomPoint(curve.G2Points))
    return { input: secret, run: (scalar) => curve.gtTimes(element, scalar) }
  }),
  timingRow('pairing with a secret G2 point', async ({ engine }) => {
    const curve = await loadCurve(engine)
    const point = randomPoint(curve.G1Points)
    return {
      input: (fixed) => curve.G2Points.generatorTimes(secret(fixed)),
      run: (secretPoint) => curve.pairingsWithFixed(point, secretPoint),
    }
  }),
  multiplication('control, variable-time G1 multiplication', 'G1', 'timesVartime', { control: true }),
]
