import { fork } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'

/** Starts device.js in a new process, and passes it one command at a time. */
export function startDevice(name, directory) {
  const child = fork(join(import.meta.dirname, 'device.js'), [name, join(directory, name)], {
    serialization: 'advanced',
  })
  const exited = once(child, 'exit')

  async function reply() {
    const died = exited.then(() => [{ error: 'Its process has ended.' }])
    const [{ result, error }] = await Promise.race([once(child, 'message'), died])
    if (error !== undefined) throw new Error(`The ${name} failed: ${error}`)
    return result
  }

  return {
    name,
    pid: child.pid,
    ready: reply(),
    run(...command) {
      child.send(command)
      return reply()
    },
    async kill() {
      child.kill('SIGKILL')
      await exited
    },
  }
}
