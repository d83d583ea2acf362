// `node test/formats/freeze.js NAME` writes frozen/NAME.json: one of everything that users store, as this
// release writes it. Run it when a format gains a version, and never change a file that has been released.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, relative } from 'node:path'

import { generateRecoveryPhrase } from 'quorate'
import { createDise } from 'quorate/dise'
import { openLog } from 'quorate/log'
import { fileStorage } from 'quorate/node'
import { createTestDevice, createTestGroup } from 'quorate/testing'

import { Group } from '../../dist/device/group.js'
import { DEVICES, LOG, MESSAGE, OPTIONS, RECORDS } from './contents.js'

const base64 = (bytes) => Buffer.from(bytes).toString('base64')
const directory = mkdtempSync(join(tmpdir(), 'quorate-'))
const optionsOf = ({ name, listen, protection }) => ({
  name,
  listen,
  storage: fileStorage(join(directory, name), protection),
})

const { members, devices, close } = await createTestGroup({ size: 2, device: (index) => optionsOf(DEVICES[index]) })
const [group] = members
const analyst = await createTestDevice(optionsOf(DEVICES[2]))
await analyst.join((await devices[0].invite()).code)
await group.reshare({ add: [{ id: analyst.id, role: 'reader' }] })
const phrase = generateRecoveryPhrase()
await group.setRecovery(phrase)
const backup = await group.backup()

// Parts may be of any size up to 4 MiB, and small ones keep this file small.
Group.sessionOf(group).limits.streamPartBytes = 16
const stream = new Blob([MESSAGE]).stream().pipeThrough(group.encryptStream(OPTIONS))
const ciphertexts = { message: await group.encrypt(MESSAGE, OPTIONS), stream: await new Response(stream).bytes() }
for (const scheme of ['key-tree', 'atse', 'hise']) {
  ciphertexts[scheme] = await group.encryptBatch(RECORDS, { label: OPTIONS.label, scheme, granularity: 2 })
}

// The last records stay in the journal.
const log = await openLog(group, { ...LOG, storage: fileStorage(join(directory, DEVICES[0].name)) })
await Promise.all(RECORDS.slice(0, -2).map((record, at) => log.append(record, new Date(500 * at))))
await log.seal()
await log.grant({ member: analyst, from: new Date(2000), until: new Date(4000), expires: new Date('9999-01-01') })
await Promise.all(RECORDS.slice(-2).map((record) => log.append(record, new Date(0))))
await group.refresh()
const signature = await group.sign(MESSAGE)
const auditLog = await devices[1].exportAuditLog()
await Promise.all([close(), analyst.close()])

const dise = await createDise()
const primitives = {}
for (const dprf of ['pedersen', 'equality', 'ddh', 'symmetric']) {
  const shares = dise.deal({ threshold: 2, size: 3, dprf })
  const [author, helper] = shares.map(dise.party)
  const job = await author.encrypt([MESSAGE], { helpers: [2], associatedData: OPTIONS.associatedData })
  const [ciphertext] = await job.finish([await helper.answer(job.request, { from: 1, operation: 'encrypt' })])
  primitives[dprf] = { shares: shares.map(base64), ciphertext: base64(ciphertext) }
}

const paths = readdirSync(directory, { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile())
  .map((entry) => join(entry.parentPath, entry.name))
const frozen = {
  phrase,
  backup: base64(backup),
  signature: base64(signature),
  ciphertexts: Object.fromEntries(Object.entries(ciphertexts).map(([kind, bytes]) => [kind, base64(bytes)])),
  files: Object.fromEntries(paths.map((path) => [relative(directory, path), readFileSync(path, 'base64')])),
  auditLog,
  primitives,
}
mkdirSync(join(import.meta.dirname, 'frozen'), { recursive: true })
writeFileSync(join(import.meta.dirname, 'frozen', `${process.argv[2]}.json`), JSON.stringify(frozen, null, 2) + '\n', {
  flag: 'wx',
})
rmSync(directory, { recursive: true })
