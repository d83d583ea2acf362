// One device, in a process of its own. main.js tells it what to do; keys and shares never leave it.
import { Device, policy } from 'quorate'
import { fileStorage } from 'quorate/node'

const [name, directory] = process.argv.slice(2)

// A real device would ask its owner. This one agrees to what main.js has announced, and to nothing else.
const expected = { label: undefined, message: undefined }
const isExpected = ({ operation, items }) =>
  operation === 'sign'
    ? items.every(({ message }) => new TextDecoder().decode(message) === expected.message)
    : items.every(({ label }) => label === expected.label)

const device = await Device.open({
  name,
  storage: fileStorage(directory),
  approve: policy.allOf(policy.forOperation('decrypt', 'sign'), isExpected),
})

let invitation
let pairing

const commands = {
  expect: (announced) => void Object.assign(expected, announced),
  invite: async () => (invitation = await device.invite()).code,
  accepted: () => invitation.accepted,
  join: async (code) => (pairing = await device.join(code)).shortCode,
  createGroup: async (options) => (await device.createGroup(options)).publicKey(),
  awaitGroup: async () => (await pairing.group).id,
  group: (method, ...args) => device.groups[0][method](...args),
}

process.on('message', async ([command, ...args]) => {
  try {
    process.send({ result: await commands[command](...args) })
  } catch (error) {
    process.send({ error: error.message })
  }
})
process.on('disconnect', () => void device.close())
process.send({ result: { id: device.id, engine: device.engine, address: device.addresses[0] } })
