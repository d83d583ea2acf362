import { once } from 'node:events'
import { lstatSync } from 'node:fs'
import { readFile } from 'node:fs/promises'

import type { Command } from 'commander'

import type { Group } from '../../index.js'
import { badInput, Failure } from '../failure.js'
import type { Announce } from '../host/host.js'
import type { Waiting } from '../host/queue.js'
import { readText } from '../input.js'
import { action, type Run } from '../run.js'
import { count, json } from '../text.js'
import { repeated, wholeNumber } from '../values.js'
import { examples, withAddressOptions } from './common.js'

const MAX_FILE_BYTES = 1024 * 1024

async function untilStopped({ signal }: Run): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort')
}

function watchGroup(group: Group, announce: Announce): void {
  const tell = (event: string, words: string, details = {}): void =>
    announce({ event, group: group.id, ...details }, `Group ${group.id}: ${words}.`)
  group.addEventListener('change', () =>
    tell('change', `changed, and is in epoch ${group.epoch}`, { epoch: group.epoch }),
  )
  group.addEventListener('removed', () => tell('removed', 'this device was removed'))
  group.addEventListener('backup-needed', () => tell('backup-needed', 'it has keys that are in no backup'))
  group.addEventListener('fault', ({ detail }) => tell('fault', `${detail.device} sent a false answer`, detail))
}

async function serve(run: Run, options: { policy?: string; check?: boolean }): Promise<void> {
  const usual = run.home.path('policy.toml')
  const path = options.policy ?? (options.check || lstatSync(usual, { throwIfNoEntry: false }) ? usual : undefined)
  const policy = await (await import('../host/policy-file.js')).readPolicy(path)
  const { checksEncrypt, allow, deny } = policy
  const rules = `${count(allow.length, 'rule')} to allow and ${deny.length} to deny. The rest waits for quorate approve.`
  if (options.check) return run.print({ checksEncrypt, allow, deny }, [`${path} is sound: ${rules}`])

  const announce: Announce = (event, line) => run.print(event, [line])
  const { device, logs } = await run.hold({ policy, announce })
  for (const group of device.groups) watchGroup(group, announce)
  device.addEventListener('group', ({ detail: group }) => {
    announce({ event: 'group', group: group.id }, `Group ${group.id}: this device has entered it.`)
    watchGroup(group, announce)
  })
  await logs.resume(device.groups, (name, { message }) => run.warn(`The log ${json(name)} did not open. ${message}`))
  const { id, name, addresses } = device
  run.print({ event: 'serving', id, name, addresses, policy: path }, [
    `Serving as ${id} ${json(name)}`,
    ...addresses.map((address) => `  ${address}`),
    path ? `${path} has ${rules}` : 'There is no policy file, so requests wait for quorate approve.',
  ])
  await untilStopped(run)
  announce({ event: 'stopping' }, 'Stopping.')
}

interface RelayOptions {
  readonly listen?: string[]
  readonly announce?: string[]
  readonly tlsCert?: string
  readonly tlsKey?: string
  readonly allow?: string[]
  readonly allowFile?: string
  readonly network?: string[]
  readonly maxDevices?: number
}

async function readAllowed(path: string): Promise<string[]> {
  const lines = (await readFile(path, 'utf8')).split('\n').map((line) => line.replace(/#.*/, '').trim())
  const wrong = lines.findIndex((line) => !/^(12D3KooW\w{44})?$/.test(line))
  if (wrong >= 0) throw badInput(`${path}, line ${wrong + 1}: this is not a device's id.`)
  return lines
}

async function relay(run: Run, options: RelayOptions): Promise<void> {
  const { listen, announce, tlsCert, tlsKey, allow, allowFile, network: networks, maxDevices } = options
  if ((tlsCert === undefined) !== (tlsKey === undefined)) throw badInput('Give --tls-cert and --tls-key together.')
  if (allowFile !== undefined) await readAllowed(allowFile)
  const isListed = async (device: string): Promise<boolean> => {
    const listed = await readAllowed(allowFile ?? '').catch((error) => void run.warn(Failure.from(error).message))
    return [allow, listed].some((list) => list?.includes(device))
  }
  const { fileStorage, startRelay } = await import('../../node/index.js')
  const started = await startRelay({
    ...{ listen, announce, networks, maxDevices },
    storage: fileStorage(run.home.path('relay')),
    allow: allowFile === undefined ? allow : isListed,
    tls:
      tlsCert === undefined
        ? undefined
        : { cert: await readText(tlsCert, MAX_FILE_BYTES), key: await readText(tlsKey, MAX_FILE_BYTES) },
  })
  run.print({ event: 'relaying', id: started.id, addresses: started.addresses }, started.addresses)
  run.note('Relaying. Devices give one of these addresses to quorate init --relay, or as `relays`.')
  if (!allow && !allowFile && !networks) run.note('Anyone who can connect may use it. See --allow and --network.')
  await untilStopped(run)
  await started.close()
}

function describe({ id, time, operation, from, fromName, group, context, summary }: Waiting): string[] {
  return [
    `${id}  ${operation}  from ${from} ${json(fromName)}`,
    `    at ${time}, in group ${group}`,
    ...summary.map((line) => `    ${line}`),
    ...(Object.keys(context).length > 0 ? [`    it claims, unverified: ${json(context)}`] : []),
  ]
}

async function decide(run: Run, ids: string[], outcome: 'approved' | 'denied'): Promise<void> {
  const requests = await run.call('decide', { ids, outcome })
  run.print({ [outcome]: requests }, [outcome === 'approved' ? 'Approved:' : 'Denied:', ...requests.flatMap(describe)])
}

async function approve(run: Run, { wait }: { wait?: boolean }, ids: string[]): Promise<void> {
  if (ids.length > 0) return decide(run, ids, 'approved')
  const { daemon, requests } = await run.call('waiting', { wait })
  if (requests.length > 0 && !daemon) run.note('No daemon is running, so these last only while another command does.')
  run.print({ requests }, requests.flatMap(describe))
  if (requests.length > 0) run.note('Answer with quorate approve ID, or quorate deny ID.')
  else run.note(daemon ? 'No request is waiting.' : 'No request is waiting. Requests queue while quorate serve runs.')
}

export function addServiceCommands(program: Command): void {
  program
    .command('serve')
    .description("stay online, and answer other devices' requests")
    .option('--policy <file>', 'the rules (default: policy.toml in the home, if it is there)')
    .option('--check', 'only check the policy file')
    .addHelpText(
      'after',
      `\nWhat no rule covers waits for quorate approve. A policy file is TOML:
  [[allow]]
  operations = ["decrypt"]
  from = ["12D3KooW..."]
  labels = ["reports/"]
  limit = { items = 20, per = "1h" }`,
    )
    .action(action(serve))

  program
    .command('approve')
    .description('list the requests that wait for you, or approve some')
    .argument('[ids...]', 'the requests to approve')
    .option('--wait', 'if none is waiting, list the next when it comes')
    .addHelpText('after', examples('quorate approve', 'quorate approve 3fa91c07'))
    .action(action(approve))

  program
    .command('deny')
    .description('refuse requests that wait for you')
    .argument('<ids...>', 'as quorate approve lists them')
    .action(action((run, _, ids: string[]) => decide(run, ids, 'denied')))

  withAddressOptions(program.command('relay'), '/ip4/0.0.0.0/tcp/4711/ws')
    .description('pass encrypted traffic between devices that cannot dial each other')
    .option('--tls-cert <file>', 'a PEM certificate chain, for addresses that end in /tls/ws')
    .option('--tls-key <file>', 'its PEM key')
    .option('--allow <id>', 'a device that may be reached through it (repeatable; default: any)', repeated)
    .option('--allow-file <file>', 'the same, one id a line, read again for each device')
    .option('--network <cidr>', 'addresses that may connect at all (repeatable; default: any)', repeated)
    .option('--max-devices <number>', 'the most devices at once (default: 256)', wholeNumber)
    .addHelpText(
      'after',
      examples(
        'quorate relay --listen /ip4/0.0.0.0/tcp/443/tls/ws \\',
        '  --announce /dns4/relay.example.org/tcp/443/tls/ws \\',
        '  --tls-cert fullchain.pem --tls-key privkey.pem --allow-file devices.txt',
      ),
    )
    .action(action(relay))
}
