// What the frozen files hold. Released files depend on these values.
export const MESSAGE = 'People will keep their only copy of data here.'
export const OPTIONS = { label: 'frozen/é', associatedData: 'associated' }
export const RECORDS = Array.from({ length: 21 }, (_, at) => (at === 5 ? '' : `record ${at}`))
export const LOG = { name: 'boiler', granularity: 4, batchRecords: 8 }

export const DEVICES = [
  { name: 'gateway', listen: ['/memory/frozen-gateway'] },
  { name: 'laptop', listen: ['/memory/frozen-laptop'], protection: { passphrase: 'a frozen café' } },
  { name: 'analyst', listen: ['/memory/frozen-analyst'], protection: { key: new Uint8Array(32).fill(7) } },
]
