import { equalBytes } from '@noble/curves/utils.js'
import type { Prepared, Run, SplitKey } from '../engine/generated/garbled/index.js'
import { QuorateError } from '../error.js'
import { asBytes, asInteger } from '../input.js'
import { checkCall, type CredentialCallOptions, type KeyClient } from './key-client.js'
import { type CredentialKeyInfo, infoOf, ownRecord, readKey } from './key-records.js'

const BLOCK_BYTES = 16
export const MAX_POOL = 256
/** A holder's restart, or a refresh, spoils the circuits garbled before it. */
const ATTEMPTS = 3

/** An AES key that two other devices share, as its client uses it. */
export class CredentialKey implements CredentialKeyInfo {
  readonly name: string
  readonly keyId: string
  readonly bits: 128 | 256
  readonly holders: readonly string[]
  readonly client: string
  readonly #client: KeyClient
  readonly #poolSize: number
  readonly #stopWatching: () => void
  readonly #closing = new AbortController()
  #handle: SplitKey | undefined
  #pool: Prepared[] = []
  #isFilling = false
  #refreshing: Promise<unknown> | undefined

  /** @internal Takes over the handle. */
  constructor(client: KeyClient, handle: SplitKey, poolSize: number) {
    ;({
      name: this.name,
      keyId: this.keyId,
      bits: this.bits,
      holders: this.holders,
      client: this.client,
    } = infoOf(handle.facts()))
    this.#client = client
    this.#handle = handle
    this.#poolSize = poolSize
    this.#stopWatching = client.session.onClose(() => this.close())
    this.#fillSoon()
  }

  /** How many garbled circuits are waiting. Each serves one block, once. */
  get ready(): number {
    return this.#pool.length
  }

  /** Encrypts a password hash of 16, 32, 48 or 64 bytes, each block of 16 by itself, as standard AES in ECB mode. */
  async encrypt(hash: Uint8Array, options?: CredentialCallOptions): Promise<Uint8Array> {
    const call = checkCall(options)
    const plaintext = new Uint8Array(this.#checkHash(hash))
    try {
      for (let attempt = 1; ; attempt++) {
        try {
          return await this.#encrypt(plaintext, call, attempt === 1)
        } catch (error) {
          if (attempt === ATTEMPTS || !(error instanceof QuorateError && error.code === 'STALE')) throw error
          this.#emptyPool()
          await this.#refreshing
        }
      }
    } finally {
      plaintext.fill(0)
      this.#fillSoon()
    }
  }

  /** Whether `stored` is the encryption of `hash`. If the holders cannot say, it rejects, and never gives false. */
  async check(hash: Uint8Array, stored: Uint8Array, options?: CredentialCallOptions): Promise<boolean> {
    const expected = new Uint8Array(asBytes(stored, 'The stored value', this.#checkHash(hash).length))
    return equalBytes(await this.encrypt(hash, options), expected)
  }

  /** Garbles circuits until `count` are ready, as before a burst of logins. */
  async prepare(count: number, options?: CredentialCallOptions): Promise<void> {
    const call = checkCall(options)
    asInteger(count, 'count', 0, MAX_POOL)
    while (this.#pool.length < count) {
      await this.#refreshing
      const pool = this.#pool
      const circuit = await this.#garble(call)
      if (pool === this.#pool && pool.length < MAX_POOL) pool.push(circuit)
      else circuit.free()
    }
  }

  /** Gives the holders new shares of the same key, so that a share stolen earlier is of no use. */
  async refresh(options?: CredentialCallOptions): Promise<void> {
    const call = checkCall(options)
    const refreshing = this.#client.changes.run(1, call.signal, () =>
      this.#ask(
        (key) => key.refresh(),
        () => undefined,
        call,
      ),
    )
    this.#refreshing = refreshing.catch(() => undefined)
    await refreshing
    this.#emptyPool()
    this.#fillSoon()
  }

  /** What `restoreCredentialKey` needs. Only a quorum of the group can open it. */
  backup(): Uint8Array {
    return this.#open().backup()
  }

  /** Erases the key from all three devices, if both holders approve. A copy of its backup can still restore it. */
  async delete(options?: CredentialCallOptions): Promise<void> {
    const call = checkCall(options)
    const { core, session, changes } = this.#client
    await changes.run(1, call.signal, async () => {
      const [record, backup] = [ownRecord(session, this.name), this.backup()]
      const stored = await readKey(core, session, record)
      if (stored === undefined || !equalBytes(stored.backup, backup)) {
        throw new QuorateError('STALE', 'The key has been restored or deleted since this object was opened.')
      }
      await this.#ask(
        (key) => key.delete(),
        () => undefined,
        call,
      )
      await session.store.delete(record)
    })
    this.close()
  }

  /** Stops garbling, and frees the pool. The key stays stored. */
  close(): void {
    this.#stopWatching()
    this.#closing.abort()
    this.#emptyPool()
    this.#handle?.free()
    this.#handle = undefined
  }

  #open(): SplitKey {
    if (this.#handle === undefined)
      throw new QuorateError('CLOSED', 'This key has been closed. Open it again to use it.')
    return this.#handle
  }

  #checkHash(hash: Uint8Array): Uint8Array {
    const { length } = asBytes(hash, 'The hash')
    if (length === 0 || length % BLOCK_BYTES !== 0 || length > this.#client.core.maxBlocks() * BLOCK_BYTES) {
      throw new QuorateError('INVALID_INPUT', `The hash must be 16, 32, 48 or 64 bytes long, not ${length}.`)
    }
    return hash
  }

  #ask<Result>(
    start: (key: SplitKey) => Run,
    take: (run: Run) => Result,
    call: CredentialCallOptions,
  ): Promise<Result> {
    return this.#client.ask(this.holders, () => start(this.#open()), take, call)
  }

  #garble(call: CredentialCallOptions): Promise<Prepared> {
    return this.#ask(
      (key) => key.prepare(),
      (run) => run.takeCircuit() as Prepared,
      call,
    )
  }

  #encrypt(plaintext: Uint8Array, call: CredentialCallOptions, mayUsePool: boolean): Promise<Uint8Array> {
    const blocks = plaintext.length / BLOCK_BYTES
    return this.#client.encrypts.run(1, call.signal, async () => {
      const circuits = this.#pool.splice(0, mayUsePool ? blocks : 0)
      try {
        while (circuits.length < blocks) circuits.push(await this.#garble(call))
        return await this.#ask(
          (key) => key.encrypt(circuits.splice(0), plaintext),
          (run) => run.takeBytes(),
          call,
        )
      } finally {
        for (const circuit of circuits) circuit.free()
      }
    })
  }

  #emptyPool(): void {
    for (const circuit of this.#pool) circuit.free()
    this.#pool = []
  }

  /** A failure here is not reported: the next call that finds the pool empty meets it again. */
  #fillSoon(): void {
    if (this.#isFilling || this.#pool.length >= this.#poolSize) return
    this.#isFilling = true
    // Later, so that the call that took a circuit returns first.
    setTimeout(() => {
      const filling = this.prepare(this.#poolSize, { signal: this.#closing.signal })
      void filling.catch(() => undefined).finally(() => (this.#isFilling = false))
    })
  }
}
