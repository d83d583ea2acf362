import { randomBytes } from 'node:crypto'
import { closeSync, fsyncSync, lstatSync, openSync, realpathSync, renameSync, rmSync, statSync } from 'node:fs'
import { type FileHandle, open } from 'node:fs/promises'
import { dirname, join } from 'node:path'

import { badInput, systemCode } from './failure.js'
import { isStandard } from './input.js'
import { plainDocument } from './text.js'

export type Write = (bytes: Uint8Array) => Promise<void>

export interface OutputOptions {
  readonly output?: string
  readonly force?: boolean
}

const unfinished = new Set<string>()

/** Synchronous, for a process that is about to end. */
export function removeUnfinished(): void {
  for (const path of unfinished) rmSync(path, { force: true })
}

function standardOutput(): Write {
  const decoder = new TextDecoder()
  return (bytes) =>
    new Promise((resolve, reject) => {
      const data = process.stdout.isTTY ? plainDocument(decoder.decode(bytes, { stream: true })) : bytes
      process.stdout.write(data, (error) => (error ? reject(error) : resolve()))
    })
}

const alreadyThere = (path: string) => badInput(`${path} already exists. Give --force to replace it.`)

/** Runs `produce`. A file appears under its name only once that has succeeded, whole and on the disk. */
export async function withOutput<Result>(
  { output: path, force }: OutputOptions,
  produce: (write: Write) => Promise<Result>,
): Promise<Result> {
  if (isStandard(path)) return produce(standardOutput())
  const existing = statSync(path, { throwIfNoEntry: false })
  if (existing?.isDirectory() || /(^|\/)$/.test(path)) throw badInput(`"${path}" is a directory. Name a file.`)
  if (existing?.isFIFO() || existing?.isCharacterDevice()) return fill(await open(path, 'w'), produce, false)
  if (existing && !existing.isFile()) throw badInput(`${path} is not a regular file.`)
  if (!force && lstatSync(path, { throwIfNoEntry: false })) throw alreadyThere(path)

  const target = existing ? realpathSync(path) : path
  const draft = join(dirname(target), `.quorate-${randomBytes(8).toString('hex')}.unfinished`)
  unfinished.add(draft)
  try {
    const file = await open(draft, 'wx', 0o600).catch((error: Error) => {
      throw badInput(`Could not write ${path}: ${error.message.split(',')[0]}`)
    })
    const result = await fill(file, produce, true)
    publish(draft, target, force)
    return result
  } finally {
    rmSync(draft, { force: true })
    unfinished.delete(draft)
  }
}

async function fill<Result>(file: FileHandle, produce: (write: Write) => Promise<Result>, flush: boolean) {
  try {
    const result = await produce((bytes) => file.writeFile(bytes))
    if (flush) await file.sync()
    return result
  } finally {
    await file.close()
  }
}

/** With no await, so that no signal handler runs between claiming the name and filling it. */
function publish(draft: string, target: string, force = false): void {
  try {
    if (!force) closeSync(openSync(target, 'wx', 0o600))
  } catch (error) {
    throw systemCode(error) === 'EEXIST' ? alreadyThere(target) : error
  }
  renameSync(draft, target)
  const directory = openSync(dirname(target), 'r')
  fsyncSync(directory)
  closeSync(directory)
}

export function writeWhole(options: OutputOptions, data: string | Uint8Array): Promise<void> {
  return withOutput(options, (write) => write(Buffer.from(data)))
}

export function refuseTerminal({ output }: OutputOptions): void {
  if (isStandard(output) && process.stdout.isTTY) throw badInput('The output is binary. Give -o FILE, or a pipe.')
}
