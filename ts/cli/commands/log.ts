import { resolve } from 'node:path'

import { type Command, Option } from 'commander'

import { describeGrant } from '../describe.js'
import { type OutputOptions, withOutput } from '../output.js'
import type { AppendOptions } from '../rows/append.js'
import { action, type Run } from '../run.js'
import { count, isoTime, json } from '../text.js'
import { duration, repeated, wholeNumber } from '../values.js'
import { examples, expiresOption, readExpiry, withOutputOptions } from './common.js'

interface LogOptions {
  readonly dir?: string
  readonly author?: string
  readonly granularity?: number
  readonly resolution?: number
  readonly zone?: string
  readonly from?: string
  readonly until?: string
}

function choiceOf(name: string, { dir, author, granularity, resolution }: LogOptions) {
  return { name, directory: dir === undefined ? undefined : resolve(dir), author, granularity, resolution }
}

async function windowOf({ from, until, zone }: LogOptions): Promise<{ from?: number; until?: number }> {
  const { readTimeOption } = await import('../rows/times.js')
  const read = (option: string, text?: string) => (text === undefined ? undefined : readTimeOption(option, text, zone))
  return { from: read('--from', from), until: read('--until', until) }
}

async function append(run: Run, options: LogOptions & AppendOptions, name: string, path?: string): Promise<void> {
  await (await import('../rows/append.js')).appendRows(run, choiceOf(name, options), path, options)
}

async function read(run: Run, options: LogOptions & OutputOptions, name: string): Promise<void> {
  const window = await windowOf(options)
  const result = await withOutput(options, (write) =>
    run.call('read', { ...choiceOf(name, options), ...window }, { write }),
  )
  const ends = Object.entries(window).flatMap(([end, time]) => (time === undefined ? [] : ` ${end} ${isoTime(time)}`))
  run.print({ output: options.output, ...result }, [], options)
  run.note(`Read ${count(result.rows, 'row')}${ends.join('')}.`)
}

async function grant(run: Run, options: LogOptions & { to: string; expires: string }, name: string): Promise<void> {
  const window = (await windowOf(options)) as { from: number; until: number }
  const expires = await readExpiry(options.expires, options.zone)
  const granted = await run.call('grantWindow', { ...choiceOf(name, options), ...window, reader: options.to, expires })
  run.print(granted, [describeGrant(granted)])
}

function status(seal: boolean) {
  return action(async (run, options: LogOptions & { salvage?: boolean }, name: string) => {
    const log = await run.call('logStatus', { ...choiceOf(name, options), seal, salvage: options.salvage })
    run.print(log, [
      `Batches of ${json(name)}: ${log.batches} sealed, ${log.unsealedBatches} unsealed`,
      ...(log.author ? [`Written by ${log.author}`] : []),
      ...(log.error ? [`Sealing last failed: ${log.error.message}`] : []),
    ])
  })
}

export function addLogCommands(program: Command): void {
  const logs = program.command('log').description('keep CSV or JSON Lines in an encrypted log, and read it by time')
  const command = (name: string, description: string): Command =>
    logs
      .command(name)
      .description(description)
      .argument('<log>', "the log's name, which is public")
      .option('--dir <directory>', "where the log's files are (default: logs in the home)")
  const zone = () => new Option('--zone <zone>', 'for times with none: Europe/Berlin, +05:30 or local (default: UTC)')
  const author = () => new Option('--author <device>', 'the member that must have written the log')
  const resolution = () =>
    new Option('--resolution <duration>', 'grants start and end at multiples of this (default: 15m)').argParser(
      duration,
    )

  command('append', 'add the rows of a file, all or none, or of a pipe as they come')
    .argument('[file]', 'CSV or JSON Lines (default: standard input)')
    .requiredOption('--time <column>', "the time's column or field; give two for a date and a time of day", repeated)
    .addOption(zone())
    .addOption(new Option('--date-order <order>', 'for dates such as 01/02/2025').choices(['dmy', 'mdy', 'ymd']))
    .option('--time-format <format>', 'unix, unix-ms, unix-us, unix-ns, excel, or a pattern such as "dd.MM.yy HH.mm"')
    .addOption(
      new Option('--repeated-hour <which>', 'for the hour after clocks go back').choices([
        'in-order',
        'earlier',
        'later',
      ]),
    )
    .addOption(new Option('--format <format>', '(default: by its first line)').choices(['csv', 'jsonl']))
    .option('--separator <character>', '(default: whichever of , ; | and tab fits)', (text) =>
      /^(tab|\\t)$/.test(text) ? '\t' : text,
    )
    .option('--no-header', "the CSV has none, and --time is a column's number, from 1")
    .option('--row-names', 'each row starts with a field that the header lacks (default: by the first row)')
    .option('--no-row-names', 'no row does')
    .option('--skip-bad-rows', 'report a row whose time cannot be read, and go on without it')
    .option('--dry-run', 'only check the rows, and say what would be appended')
    .option('--no-seal', 'leave sealing to the daemon')
    .addOption(resolution())
    .option('--granularity <rows>', 'the most rows under one key (default: 64)', wholeNumber)
    .addHelpText(
      'after',
      examples(
        'quorate log append boiler march.csv --time date --zone Europe/Berlin',
        'sensor | quorate log append boiler --time ts',
      ),
    )
    .action(action(append))

  withOutputOptions(command('read', 'print the rows of a window of time, under their header'))
    .option('--from <time>', 'the first time (default: the start)')
    .option('--until <time>', 'the first time left out (default: the end)')
    .addOption(zone())
    .addOption(author())
    .addHelpText(
      'after',
      examples('quorate log read boiler --from 2025-03-31T14:00 --until 2025-03-31T15:00 -o hour.csv'),
    )
    .action(action(read))

  command('grant', 'let a reader read one window of time')
    .requiredOption('--to <device>', 'a member whose role is reader')
    .requiredOption('--from <time>', 'the first time')
    .requiredOption('--until <time>', 'the first time left out')
    .addOption(expiresOption())
    .addOption(zone())
    .addOption(author())
    .addOption(resolution())
    .addHelpText(
      'after',
      examples(
        'quorate log grant boiler --to analyst --expires 7d \\',
        '  --from 2025-03-31T14:00 --until 2025-03-31T15:00',
      ),
    )
    .action(action(grant))

  command('seal', 'seal the rows that wait on the writer, which takes a quorum')
    .option('--salvage', 'keep what can be read of a damaged journal, and give up the rest')
    .action(status(true))

  command('status', 'count the sealed and unsealed batches').action(status(false))
}
