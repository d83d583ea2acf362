export { fileStorage, type FileStorageOptions } from './file-storage.js'
export { type Relay, type RelayOptions, startRelay } from './relay.js'
export { plainFiles } from './plain-files.js'
