import { fork } from 'node:child_process'

import { Failure } from './failure.js'
import type { Order, Reply } from './stand-in.js'

/** Has another process open the device. The result lets it go, and waits for it to close unless others are using it. */
export async function startStandIn(order: Order): Promise<() => Promise<unknown>> {
  // Detached, so that interrupting one command does not end the others.
  const child = fork(new URL('./stand-in.js', import.meta.url), {
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  })
  const ended = new Promise<undefined>((resolve) =>
    child.on('error', () => resolve(undefined)).on('close', () => resolve(undefined)),
  )
  const ask = async (message?: Order | 'release'): Promise<Reply | undefined> => {
    const answered = new Promise<Reply>((resolve) => child.once('message', resolve))
    if (message) child.send(message)
    const reply = await Promise.race([answered, ended])
    if (reply?.failure) throw new Failure(reply.failure.code, reply.failure.message, reply.failure.devices)
    return reply
  }
  if (!(await ask()) || !(await ask(order)))
    throw new Failure('FAILED', 'The device did not open. Run quorate serve to see why.')
  return () => ask('release')
}
