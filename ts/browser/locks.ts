export interface Lock {
  /** Resolves if another tab takes the lock by force. */
  readonly stolen: Promise<void>
  release(): Promise<void>
}

/** A Web Lock as a value. The browser releases it when the page or worker ends. */
export function takeLock(name: string, options: LockOptions = {}): Promise<Lock> {
  return new Promise((resolve, reject) => {
    const ended: Promise<void> = navigator.locks.request(name, options, () => {
      const stolen = new Promise<void>((notify) => void ended.catch(() => notify()))
      return new Promise<void>((release) => {
        resolve({ stolen, release: () => (release(), ended.catch(() => undefined)) })
      })
    })
    ended.catch(reject)
  })
}
