export type { ComputeItem, CredentialItem } from '../policy/request.js'
export { aesCircuit, buildCircuit, type CircuitBuilder, type Operand, sha256Circuit, type Word } from './builder.js'
export type { Circuit } from './circuit.js'
export { compute, type ComputeOptions } from './compute.js'
export type { CredentialKey } from './credential-key.js'
export {
  createCredentialKey,
  type CreateCredentialKeyOptions,
  openCredentialKey,
  type OpenCredentialKeyOptions,
  restoreCredentialKey,
  type RestoreCredentialKeyOptions,
} from './credentials.js'
export type { CredentialCallOptions } from './key-client.js'
export { type CredentialServer, serveCredentials } from './key-holder.js'
export { type CredentialKeyInfo, listCredentialKeys } from './key-records.js'
export { type CircuitSource, parseCircuit, type ParseOptions } from './parse.js'
export type { Party } from './parties.js'
export type { Value } from './values.js'
