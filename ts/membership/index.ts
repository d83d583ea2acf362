/** @internal */
export { GroupMembership } from './group-membership.js'
/** @internal */
export { Memberships } from './memberships.js'
export { generateRecoveryPhrase } from './recovery.js'
export type * from './types.js'
