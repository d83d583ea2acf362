import { type Command, Option } from 'commander'

import type { KeyScheme } from '../../index.js'
import { describeGrant } from '../describe.js'
import { badInput, Failure } from '../failure.js'
import type { Operations } from '../host/operations.js'
import { readSecret, readText } from '../input.js'
import { type OutputOptions, writeWhole } from '../output.js'
import { action, type Run } from '../run.js'
import { count, json, table } from '../text.js'
import { repeated } from '../values.js'
import {
  examples,
  printGroup,
  type RoleOptions,
  rosterOf,
  thresholdOption,
  withOutputOptions,
  withRoleOptions,
} from './common.js'

type Result<Name extends keyof Operations> = Awaited<ReturnType<Operations[Name]>>

const SCHEMES: KeyScheme[] = ['dise', 'key-tree', 'atse', 'hise', 'hise-nodes', 'bls']
const MAX_AUDIT_BYTES = 64 * 1024 * 1024
const MAX_KEYSTORE_BYTES = 1024 * 1024

function describeGroup(group: Result<'status'>['groups'][number], self: string): string[] {
  const { threshold, survivableLosses: spare, pending, recovery, notBackedUp } = group
  const presence = (id: string, reachable: boolean) => (id === self ? 'this device' : reachable ? 'online' : 'offline')
  const backup =
    notBackedUp.length > 0 ? `${count(notBackedUp.length, 'key')} not in a backup` : 'every key is in a backup'
  return [
    '',
    `Group ${group.id}, epoch ${group.epoch}: any ${threshold} of ${count(threshold + spare, 'holder')}`,
    ...table(group.members.map(({ id, role, name, reachable }) => [id, role, presence(id, reachable), json(name)])),
    `  ${group.hasQuorum ? 'A' : 'No'} quorum is online. The keys survive the loss of ${count(spare, 'holder')}.`,
    recovery ? `  Recovery phrase ${recovery}: ${backup}.` : '  There is no backup. See quorate backup.',
    ...(pending ? [`  Pending: ${pending.operation}, waiting for ${pending.waitingFor.join(', ')}`] : []),
    ...group.revoked.map(
      ({ id, name, everywhere }) => `  Revoked ${everywhere ? 'by the group' : 'here only'}: ${id} ${json(name)}`,
    ),
    ...group.faults.map(({ device, reason }) => `  Fault by ${device}: ${reason}`),
    ...group.grants.map((grant) => `  Grant: ${describeGrant(grant)}`),
  ]
}

async function status(run: Run): Promise<void> {
  const device = await run.call('status', undefined)
  const members = new Set(device.groups.flatMap((group) => group.members.map(({ id }) => id)))
  run.print(device, [
    `Device ${device.id} ${json(device.name)}`,
    device.daemon
      ? `  The daemon is running, with ${count(device.waiting, 'request')} waiting.`
      : '  No daemon is running.',
    ...device.addresses.map((address) => `  Address ${address}`),
    ...device.relays.map(({ address, connected }) => `  Relay ${address} is ${connected ? '' : 'not '}connected`),
    ...device.paired.filter(({ id }) => !members.has(id)).map(({ id, name }) => `  Paired with ${id} ${json(name)}`),
    ...device.groups.flatMap((group) => describeGroup(group, device.id)),
    ...(device.groups.length === 0 ? ['  It is in no group.'] : []),
  ])
}

interface ReshareOptions extends RoleOptions {
  readonly add?: string[]
  readonly remove?: string[]
  readonly threshold?: number
  readonly cancel?: boolean
}

async function reshare(run: Run, options: ReshareOptions): Promise<void> {
  if (Object.keys(options).length === 0)
    throw badInput('Say what to change. For new shares alone, run quorate refresh.')
  const { add, remove = [], threshold } = options
  printGroup(run, await run.call('reshare', { roster: rosterOf(add, options), remove, threshold }))
}

const describeKeys = (keys: Result<'keys'>): string[] =>
  table(
    keys.map((key) => [key.id, key.scheme, key.current ? 'current' : 'rotated', json(key.name), key.publicKey ?? '']),
  )

function addKeyCommands(keys: Command): void {
  keys
    .command('list', { isDefault: true })
    .description('list the keys, with the public keys of those that sign')
    .action(
      action(async (run) => {
        const list = await run.call('keys', undefined)
        run.print({ keys: list }, describeKeys(list))
      }),
    )
  for (const [verb, description] of [
    ['create', 'generate a key under a new name'],
    ['rotate', 'generate a key under a name in use; old data still opens'],
  ] as const) {
    keys
      .command(verb)
      .description(description)
      .argument('<name>', "the key's name")
      .addOption(
        new Option('--scheme <scheme>', 'dise for files, key-tree for logs, bls to sign')
          .choices(SCHEMES)
          .makeOptionMandatory(),
      )
      .action(
        action(async (run, { scheme }: { scheme: KeyScheme }, name: string) => {
          const key = await run.call('newKey', { how: `${verb}Key`, scheme, name })
          run.print(key, describeKeys([key]))
        }),
      )
  }
  keys
    .command('import')
    .description('share out the BLS key of an EIP-2335 keystore')
    .argument('<name>', 'a new name for it')
    .argument('<keystore>', "the keystore's file")
    .option('--password-file <file>', 'holds its password, which is otherwise asked for or piped in')
    .action(
      action(async (run, { passwordFile }: { passwordFile?: string }, name: string, path: string) => {
        const keystore = await readText(path, MAX_KEYSTORE_BYTES)
        const key = await run.call('importKey', {
          name,
          keystore,
          password: await readSecret('Password', passwordFile),
        })
        run.print(key, describeKeys([key]))
        run.note(`${path} is still a whole copy of the key. Destroy it once the group has a backup.`)
      }),
    )
}

async function audit(run: Run, options: OutputOptions & { verify?: string; device?: string }): Promise<void> {
  if ((options.verify === undefined) !== (options.device === undefined))
    throw badInput('Give --verify and --device together.')
  const { device, text } = options.device
    ? { device: options.device, text: await readText(options.verify, MAX_AUDIT_BYTES) }
    : await run.call('audit', undefined)
  if (options.output !== undefined) {
    await writeWhole(options, text)
    return run.print({ output: options.output, device }, [], options)
  }
  const { verifyAuditLog } = await import('../../index.js')
  let log: ReturnType<typeof verifyAuditLog>
  try {
    log = verifyAuditLog(text, { device })
  } catch (error) {
    throw new Failure('INVALID_SIGNATURE', Failure.from(error).message)
  }
  const rows = log.entries.map(({ time, outcome, operation, from, fromName, items, omittedItems = 0 }) => {
    const labels = [...new Set(items.flatMap((item) => (item as { label?: string }).label ?? []))]
    const what = [
      count(items.length + omittedItems, 'item'),
      ...labels.slice(0, 3).map(json),
      ...(labels.length > 3 ? ['…'] : []),
    ]
    return [time, outcome, operation, from, `${json(fromName ?? '')}: ${what.join(' ')}`]
  })
  run.print(log, table(rows))
  run.note(
    `${count(rows.length, 'request')}, signed by ${device}.${log.dropped ? ` ${log.dropped} older ones were dropped.` : ''}`,
  )
}

export function addGroupCommands(program: Command): void {
  program.command('status').description('show this device, its groups, and who is online').action(action(status))

  withRoleOptions(program.command('reshare'))
    .description('add or remove members, or change the threshold; the keys stay')
    .option('--add <device>', 'a paired device, or a member, to make a holder (repeatable)', repeated)
    .option('--remove <device>', 'revoked at once and for good, even if others refuse (repeatable)', repeated)
    .addOption(thresholdOption())
    .addOption(
      new Option('--cancel', 'drop a pending change').conflicts(['add', 'remove', 'writer', 'reader', 'threshold']),
    )
    .addHelpText(
      'after',
      examples('quorate reshare --remove phone --add new-phone', 'quorate reshare --reader analyst'),
    )
    .action(action(reshare))

  program
    .command('refresh')
    .description('give every holder new shares of the same keys')
    .action(action(async (run) => printGroup(run, await run.call('refresh', undefined))))

  addKeyCommands(program.command('keys').description('list, create, rotate or import keys'))

  withOutputOptions(program.command('audit'), 'export the signed log to this file, or with - to standard output')
    .description('show, export or verify the log of what a holder answered and refused')
    .addOption(new Option('--verify <file>', 'check and show an export, with no device needed').conflicts('output'))
    .option('--device <id>', 'the holder that must have signed it')
    .addHelpText(
      'after',
      examples('quorate audit -o audit.jsonl', 'quorate audit --verify audit.jsonl --device 12D3KooW...'),
    )
    .action(action(audit))
}
