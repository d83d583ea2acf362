// A device on file storage and loopback TCP, which does as its parent process says.
import { Device } from 'quorate'
import { fileStorage } from 'quorate/node'

const [directory, address] = process.argv.slice(2)
const device = await Device.open({
  storage: fileStorage(directory),
  listen: [address],
  approve: () => true,
  workers: 0,
})

const commands = {
  invite: async () => (await device.invite()).code,
  join: async (code) => void (await device.join(code)),
  create: async (members) => void (await device.createGroup({ threshold: 2, members })),
  status: () => device.groups[0]?.status(),
  reshare: (options) => device.groups[0].reshare(options),
  encrypt: (text) => device.groups[0].encrypt(text),
  decrypt: async (sealed) => new TextDecoder().decode(await device.groups[0].decrypt(sealed)),
  sign: (message) => device.groups[0].sign(message),
}

process.on('message', async ({ id, command, argument }) => {
  try {
    process.send({ id, value: await commands[command](argument) })
  } catch (error) {
    process.send({ id, error: `${error.code}: ${error.message}` })
  }
})
process.on('disconnect', () => process.exit())
process.send({ id: device.id, address: device.addresses[0].replace(/\/p2p\/.*/, '') })
