// What each platform does: join a Node holder through a relay, make a key with it, use the key, and open it again.
import { Device } from 'quorate'
import { createBls } from 'quorate/bls'

const text = (bytes) => new TextDecoder().decode(bytes)

async function useKey(holder, storage) {
  const { code, relays } = await (await fetch(`${holder}/invite`, { cache: 'no-store' })).json()
  const options = { storage, relays, listen: [], timeout: 60_000 }
  const first = await Device.open(options)
  const sealed = await (await (await first.join(code)).group).encrypt('milk')
  await first.close()

  const device = await Device.open(options)
  const [group] = device.groups
  const batch = await group.encryptBatch(Array.from({ length: 400 }, (_, at) => `record ${at}`))
  const outcome = {
    engine: device.engine,
    message: text(await group.decrypt(sealed)),
    record: text((await group.decryptBatch(batch, { start: 7, end: 8 }))[0]),
    isSigned: (await createBls()).verify(group.publicKey(), 'x', await group.sign('x')),
  }
  await device.close()
  return outcome
}

export async function smoke(holder, storage) {
  const outcome = await useKey(holder, storage).catch((error) => ({
    error: `${error}\n${error.cause}\n${error.stack}`,
  }))
  await fetch(`${holder}/report`, { method: 'POST', body: JSON.stringify(outcome) })
}
