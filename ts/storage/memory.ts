import { QuorateError } from '../error.js'
import { asBytes, throwIfAborted } from '../input.js'
import { type HasFiles, memoryFiles } from './files.js'
import { asName, closedError, namesStartingWith, type DeviceStorage, type Store } from './storage.js'

/** Storage that lasts as long as this object, and can be reopened. A share kept here is lost with the process. */
export function memoryStorage(): DeviceStorage & HasFiles {
  const values = new Map<string, Uint8Array>()
  let holder: Store | undefined

  function valuesFor(store: Store): Map<string, Uint8Array> {
    if (holder !== store) throw closedError()
    return values
  }

  return {
    files: memoryFiles(),
    async open(options) {
      throwIfAborted(options?.signal)
      if (holder) throw new QuorateError('STORAGE', 'This storage is already open. Close the device that uses it.')
      const store: Store = {
        get: async (name) => valuesFor(store).get(asName(name))?.slice(),
        async set(name, bytes) {
          const copy = new Uint8Array(asBytes(bytes, 'A stored value'))
          valuesFor(store).get(asName(name))?.fill(0)
          values.set(name, copy)
        },
        async delete(name) {
          valuesFor(store).get(asName(name))?.fill(0)
          values.delete(name)
        },
        list: async (prefix) => namesStartingWith(valuesFor(store).keys(), prefix),
        async close() {
          if (holder === store) holder = undefined
        },
      }
      return (holder = store)
    },
  }
}
