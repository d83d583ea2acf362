// QUORATE_RESHARES=100 makes this the long run.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'

import { expect, it, onTestFinished, vi } from 'vitest'

import { sleep } from '../helpers/devices.js'
import { scratchDirectory } from '../helpers/scratch.js'

const RESHARES = Number(process.env.QUORATE_RESHARES ?? 4)

class Holder {
  #directory
  #address = '/ip4/127.0.0.1/tcp/0'
  #child
  #calls = new Map()

  constructor(directory) {
    this.#directory = directory
    onTestFinished(() => this.kill())
  }

  async start() {
    const program = join(import.meta.dirname, 'holder-process.js')
    this.#child = fork(program, [this.#directory, this.#address], { serialization: 'advanced', execArgv: [] })
    this.exited = once(this.#child, 'exit')
    const died = this.exited.then(() => Promise.reject(new Error('The device did not open.')))
    const [ready] = await Promise.race([once(this.#child, 'message'), died])
    expect(ready.id).toBe((this.id ??= ready.id))
    this.#address = ready.address
    this.#child.on('message', ({ id, ...reply }) => this.#calls.get(id)(reply))
  }

  async kill() {
    this.#child.kill('SIGKILL')
    await this.exited
  }

  async call(command, argument) {
    const id = this.#calls.size
    const reply = new Promise((resolve) => this.#calls.set(id, resolve))
    this.#child.send({ id, command, argument })
    const { value, error } = await Promise.race([reply, this.exited.then(() => ({ error: 'killed' }))])
    if (error !== undefined) throw new Error(error)
    return value
  }
}

/** The status that all the holders agree on, once nothing is under way. */
function settled(holders) {
  const agreed = async () => {
    const all = await Promise.all(holders.map((holder) => holder.call('status')))
    const isCalm = ({ epoch, pending, members }) =>
      epoch === all[0].epoch && !pending && members.every((m) => m.reachable)
    expect(all.every(isCalm), JSON.stringify(all)).toBe(true)
    return all[0]
  }
  return vi.waitFor(agreed, { timeout: 60_000, interval: 20 })
}

it(`keeps the keys through kill -9 in ${RESHARES} reshares`, { timeout: 60_000 * RESHARES }, async () => {
  const root = scratchDirectory()
  const holders = ['a', 'b', 'c'].map((name) => new Holder(join(root, name)))
  await Promise.all(holders.map((holder) => holder.start()))
  const [first, ...others] = holders
  for (const other of others) await other.call('join', await first.call('invite'))
  await first.call(
    'create',
    others.map(({ id }) => id),
  )
  const [sealed, signature] = [await first.call('encrypt', 'the only copy'), await first.call('sign', 'message')]

  // Steps through three rosters. In the last, one device gives up its share, and then takes one again.
  const rosters = [
    (holder) => ({ threshold: 3, add: [{ id: holder.id, role: 'holder' }] }),
    (holder) => ({ threshold: 2, add: [{ id: holder.id, role: 'holder' }] }),
    (holder) => ({ threshold: 2, add: [{ id: holder.id, role: 'writer' }] }),
  ]
  const timed = async (options) => {
    await settled(holders)
    const start = performance.now()
    await first.call('reshare', options)
    return performance.now() - start
  }
  let duration = await timed({})
  let interrupted = 0

  for (let round = 0; round < RESHARES; round++) {
    const before = await settled(holders)
    const proposer = holders[round % 2]
    const start = performance.now()
    let isOver = false
    const reshare = proposer.call('reshare', rosters[round % 3](holders[2]))
    reshare
      .then(() => ((isOver = true), (duration = Math.min(duration, performance.now() - start))))
      .catch(() => undefined)

    await sleep(Math.random() * duration)
    const choice = 1 + Math.floor(Math.random() * 7)
    const victims = holders.filter((_, index) => (choice >> index) & 1)
    interrupted += isOver ? 0 : 1
    await Promise.all(victims.map((victim) => victim.kill()))
    await Promise.all(victims.map((victim) => victim.start()))

    const after = await settled(holders)
    // Only a proposer that dies before its first write may forget the change.
    if (!victims.includes(proposer)) expect(after.epoch).toBeGreaterThan(before.epoch)
    expect(await holders[0].call('decrypt', sealed)).toBe('the only copy')
    expect(await holders[1].call('sign', 'message')).toEqual(signature)
  }
  const { epoch } = await settled(holders)
  console.log(`${interrupted} of ${RESHARES} reshares were interrupted. The group is at epoch ${epoch}.`)
})
