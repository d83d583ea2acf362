// Strict TOML, for the policy and the device's settings: a slip is an error that names its place.
import { parse, TomlError } from 'smol-toml'

import { badInput, type Failure } from './failure.js'
import { readAll } from './input.js'
import { excerpt } from './text.js'

const MAX_FILE_BYTES = 1024 * 1024

export class Table {
  readonly #place: string
  readonly #fields: Record<string, unknown>

  constructor(place: string, value: unknown, keys: readonly string[]) {
    this.#place = place
    if (typeof value !== 'object' || value === null || Array.isArray(value) || value instanceof Date) {
      throw this.mistake(`this must be a table with the keys ${keys.join(', ')}`)
    }
    this.#fields = value as Record<string, unknown>
    const unknown = Object.keys(value).find((key) => !keys.includes(key))
    if (unknown !== undefined)
      throw this.mistake(`there is no key ${excerpt(unknown)}. The keys are ${keys.join(', ')}`)
  }

  static async read(path: string, keys: readonly string[]): Promise<Table> {
    const bytes = await readAll(path, MAX_FILE_BYTES)
    let value: unknown
    try {
      value = parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes))
    } catch (error) {
      if (!(error instanceof TomlError)) throw badInput(`${path} is not UTF-8 text. Save it as UTF-8.`)
      throw badInput(`${path}, line ${error.line}, column ${error.column}: ${error.message.split('\n')[0]}.`)
    }
    return new Table(path, value, keys)
  }

  mistake(problem: string): Failure {
    return badInput(`${this.#place}: ${problem}.`)
  }

  /** `read` gives undefined for a value that is not of this `form`. */
  get<Value>(key: string, form: string, read: (value: unknown) => Value | undefined): Value | undefined {
    if (this.#fields[key] === undefined) return undefined
    const value = read(this.#fields[key])
    if (value === undefined) throw this.mistake(`${key} must be ${form}`)
    return value
  }

  missing(key: string, remedy = ''): never {
    throw this.mistake(`${key} is missing${remedy && `. ${remedy}`}`)
  }

  text(key: string): string | undefined {
    return this.get(key, 'text in quotes', (value) => (typeof value === 'string' ? value : undefined))
  }

  flag(key: string): boolean | undefined {
    return this.get(key, 'true or false', (value) => (typeof value === 'boolean' ? value : undefined))
  }

  /** One text stands for a list of one. */
  texts(key: string): string[] | undefined {
    return this.get(key, 'a list of texts in quotes', (value) => {
      const list = [value].flat()
      return list.every((item) => typeof item === 'string') ? list : undefined
    })
  }

  table(key: string, keys: readonly string[]): Table | undefined {
    return this.get(key, '', (value) => new Table(`${this.#place}, ${key}`, value, keys))
  }

  tables(key: string, keys: readonly string[]): Table[] {
    const list = this.get(key, `written [[${key}]]`, (value) => (Array.isArray(value) ? value : undefined)) ?? []
    return list.map((value, at) => new Table(`${this.#place}, [[${key}]] number ${at + 1}`, value, keys))
  }
}
