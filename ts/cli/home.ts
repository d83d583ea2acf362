import { existsSync, lstatSync, statSync } from 'node:fs'
import { join, resolve } from 'node:path'

import { stringify } from 'smol-toml'

import { makeDirectory } from '../node/disk.js'
import { badInput, Failure } from './failure.js'
import { writeWhole } from './output.js'
import { Table } from './settings-file.js'

/** The shortest limit among Unix systems. Node cuts a longer path without a word. */
const MAX_SOCKET_PATH_BYTES = 103

export interface Settings {
  readonly listen?: string[]
  readonly announce?: string[]
  readonly relays?: string[]
  readonly hosts?: string[]
  readonly passphrase?: boolean
  readonly key_file?: string
}

/** The directory that holds one device. */
export class Home {
  readonly directory: string

  constructor(directory: string) {
    if (directory === '') throw badInput('--home must not be empty.')
    this.directory = resolve(directory)
  }

  path(name: 'config.toml' | 'policy.toml' | 'logs.json' | 'device' | 'logs' | 'relay' | 'run'): string {
    return join(this.directory, name)
  }

  get hasDevice(): boolean {
    return existsSync(this.path('config.toml'))
  }

  requireDevice(): void {
    this.#requireOwner()
    if (!this.hasDevice) throw badInput(`There is no device in ${this.directory}. Run quorate init, or give --home.`)
  }

  /** The control socket, in a directory that only this user can enter. */
  async socket(): Promise<string> {
    const [run, socket] = [this.path('run'), join(this.path('run'), 'socket')]
    if (Buffer.byteLength(socket) > MAX_SOCKET_PATH_BYTES) {
      throw badInput(`${this.directory} is too long a path for a socket. Give a shorter --home, or a link to it.`)
    }
    this.#requireOwner()
    await makeDirectory(run)
    const stats = lstatSync(run)
    if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0) {
      throw new Failure('STORAGE', `${run} must be a directory of your own, with mode 700.`)
    }
    return socket
  }

  async settings(): Promise<Settings> {
    const keys = ['listen', 'announce', 'relays', 'hosts', 'passphrase', 'key_file']
    const table = await Table.read(this.path('config.toml'), keys)
    const keyFile = table.text('key_file')
    return {
      listen: table.texts('listen'),
      announce: table.texts('announce'),
      relays: table.texts('relays'),
      hosts: table.texts('hosts'),
      passphrase: table.flag('passphrase'),
      key_file: keyFile && resolve(this.directory, keyFile),
    }
  }

  saveSettings(settings: Settings): Promise<void> {
    return writeWhole({ output: this.path('config.toml') }, stringify(settings))
  }

  /** Root would leave files that the owner cannot read. */
  #requireOwner(): void {
    const owner = statSync(this.directory, { throwIfNoEntry: false })?.uid
    if (owner !== undefined && owner !== process.getuid?.()) {
      throw new Failure('STORAGE', `${this.directory} belongs to another user. Run quorate as that user.`)
    }
  }
}
