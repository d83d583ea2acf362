// One of the load test's five processes. It runs the operations that it is told to, and checks each result.
import { randomBytes, randomInt } from 'node:crypto'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

import { Device } from 'quorate'
import { fileStorage } from 'quorate/node'

const [directory, port, announced] = process.argv.slice(2)
const address = (number) => [`/ip4/127.0.0.1/tcp/${number}`]
const device = await Device.open({
  storage: fileStorage(directory),
  listen: address(port),
  announce: address(announced),
  approve: () => true,
})
const same = (a, b) => Buffer.compare(a, b) === 0

/** Each gives how many operations it made, or false for a wrong result. */
const MIX = {
  async message(group) {
    const [message, label] = [randomBytes(randomInt(2000)), `load/${randomInt(1000)}`]
    return same(await group.decrypt(await group.encrypt(message, { label }), { label }), message) && 2
  },
  async batch(group) {
    const [records, start] = [Array.from({ length: 16 }, () => randomBytes(20)), randomInt(16)]
    const [opened] = await group.decryptBatch(await group.encryptBatch(records, { granularity: 8 }), {
      start,
      end: start + 1,
    })
    return same(opened, records[start]) && 2
  },
  async signature(group, { message, signature }) {
    return same(await group.sign(message), signature) && 1
  },
  async oldMessage(group, { message, sealed }) {
    return same(await group.decrypt(sealed), message) && 1
  },
}
const CHOICES = Object.entries({ message: 40, oldMessage: 6, signature: 3, batch: 1 }).flatMap(([name, weight]) =>
  new Array(weight).fill(name),
)

const commands = {
  invite: async () => (await device.invite()).code,
  join: async (code) => void (await device.join(code)),
  async create(members) {
    const [group, message] = [await device.createGroup({ threshold: 3, members }), randomBytes(32)]
    return { message, signature: await group.sign(message), sealed: await group.encrypt(message) }
  },
  refresh: () => device.groups[0].refresh(),
  epoch: () => device.groups[0].epoch,
  async work(count, known) {
    const outcomes = await Promise.allSettled(
      Array.from({ length: count }, () => MIX[CHOICES[randomInt(CHOICES.length)]](device.groups[0], known)),
    )
    return outcomes.map(({ value, reason }) => value ?? reason.code ?? String(reason))
  },
  memory() {
    setFlagsFromString('--expose-gc')
    runInNewContext('gc')()
    const { heapUsed, external } = process.memoryUsage()
    return heapUsed + external
  },
}

process.on('message', async ([serial, command, ...args]) => {
  try {
    process.send([serial, { result: await commands[command](...args) }])
  } catch (error) {
    process.send([serial, { error: error.code ?? String(error) }])
  }
})
process.on('disconnect', () => process.exit())
process.send([0, { result: device.id }])
