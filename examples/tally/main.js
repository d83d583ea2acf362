// Six electricity meters share a transformer. Its operator learns when their total passes its rating, and nothing else.
//
//   node examples/tally/main.js [elgamal | ring-lwe]
import { createSensor, createTally, generateSigningKey } from 'quorate/tally'
import { createTestGroup } from 'quorate/testing'

const [scheme = 'elgamal'] = process.argv.slice(2)
const RATING_WATTS = 12_000
const METERS = 6
/** What each home draws in each hour. Only its own meter ever sees a figure. */
const DRAW = {
  '16:00': [900, 1400, 350, 2100, 800, 1250],
  '18:00': [3100, 2800, 1900, 3400, 2200, 2600],
  '20:00': [2000, 2500, 1500, 2400, 1700, 1900],
}

/** The meters that the holders' owners have seen installed. */
const installed = new Set()

// A holder answers one question, and only about one reading from each meter.
function approve({ operation, items }) {
  if (operation === 'create-key') return items.every(({ name }) => name.startsWith('street:'))
  if (operation === 'tally-enrol') return items.every(({ author }) => installed.has(author))
  const isTheAlarm = ({ reveals, limits, authors }) =>
    reveals === 'exceeds' &&
    limits.every((limit) => limit === RATING_WATTS) &&
    authors.length === METERS &&
    authors.every(({ id, count }) => installed.has(id) && count === 1)
  return operation === 'tally' && items.every(isTheAlarm)
}

// The operator, the residents' association and the regulator would each run one holder. Here they share a process.
const { members, close } = await createTestGroup({ threshold: 2, size: 3, device: { approve } })
try {
  const tally = await createTally(members[0], { scheme, name: 'street', max: 5000, minCount: METERS })

  // A meter has the public key and a signing key of its own. It never talks to a holder.
  const install = () => createSensor({ publicKey: tally.publicKey, signingKey: generateSigningKey() })
  const meters = await Promise.all(Array.from({ length: METERS }, install))
  for (const { id } of meters) installed.add(id)
  await tally.enrol(meters)
  const read = (watts) => Promise.all(meters.map((meter, home) => meter.encrypt([watts[home]])))

  for (const [hour, watts] of Object.entries(DRAW)) {
    const [isOverloaded] = await tally.exceeds(await read(watts), RATING_WATTS)
    console.log(
      `${hour}  ${isOverloaded ? `ALARM: the street draws more than ${RATING_WATTS} W` : 'within the rating'}`,
    )
  }

  const refusal = await tally.sum(await read(DRAW['18:00'])).catch((error) => error)
  console.log(`Asking for the total itself: ${refusal.code}`)
} finally {
  await close()
}
