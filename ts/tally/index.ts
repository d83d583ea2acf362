// Importing this entry point makes every holder in the process serve its groups' tallies, under its policy.
import { forEverySession } from '../device/sessions.js'
import { Service } from './service.js'

forEverySession((session) => Service.of(session))

export type * from '../policy/tally-request.js'
export { createTally } from './create.js'
export { createSensor, generateSigningKey, type Sensor, type SensorOptions } from './sensor.js'
export type { Shared } from './shared.js'
export type { AuthorRef, Tally } from './tally.js'
export type * from './types.js'
