export type InTurn = <Result>(call: () => Promise<Result>) => Promise<Result>

/** A function that runs the calls given to it one at a time, in order. */
export function takingTurns(): InTurn {
  let last: Promise<unknown> = Promise.resolve()
  return (call) => {
    const result = last.then(call)
    last = result.catch(() => undefined)
    return result
  }
}
