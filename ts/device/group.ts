import { QuorateError } from '../error.js'
import {
  type AbortOptions,
  asBytes,
  asData,
  asInteger,
  asOptions,
  asText,
  type Data,
  invalid,
  isBytes,
} from '../input.js'
import type {
  BackupReport,
  ChangeOptions,
  CreateKeyOptions,
  GroupMembership,
  GroupStatus,
  ImportKeyOptions,
  KeyInfo,
  Member,
  ReshareOptions,
  RotateKeyOptions,
} from '../membership/index.js'
import { isRecord } from '../network/envelope.js'
import type { Grant } from '../policy/request.js'
import { type CiphertextInfo, owning, takeInfo } from '../quorum/core.js'
import { decryptBatch, type DecryptBatchOptions, encryptBatch, type EncryptBatchOptions } from './batch.js'
import { type CallOptions, checkCallOptions, keyName, type KeyOption, MAX_TIMEOUT_MS, phase } from './call-options.js'
import { Coalescer, type RunAll } from './coalescer.js'
import { type Ciphertext, decryptAll, type OpeningOptions, takeCiphertext } from './decrypt.js'
import { encryptAll, type MessageOptions, type Plaintext, takeAssociatedData, takePlaintext } from './encrypt.js'
import { Emitter } from './events.js'
import { grantCiphertexts, type GrantOptions } from './grant.js'
import { MAX_MESSAGE_BYTES, MAX_TOPIC_LENGTH } from './mailbox.js'
import { runMany, type Settled } from './many.js'
import type { Session } from './session.js'
import { decryptStream, type DecryptStreamOptions, encryptStream, type EncryptStreamOptions } from './stream/index.js'

export interface EncryptOptions extends CallOptions, KeyOption, MessageOptions {}
export interface DecryptOptions extends CallOptions, OpeningOptions {}
export interface SignOptions extends CallOptions, KeyOption {}
export interface SendOptions extends AbortOptions {
  /** Milliseconds to wait for the other device to confirm. */
  readonly timeout?: number
}

/** An item of `encryptMany`. What it leaves out comes from the call's options. */
export type EncryptItem = Data | (MessageOptions & { readonly data: Data })
/** An item of `decryptMany`. What it leaves out comes from the call's options. */
export type DecryptItem = Uint8Array | (OpeningOptions & { readonly ciphertext: Uint8Array })

export interface GroupEvents {
  /** The members, keys or epoch changed. */
  change: undefined
  /** This device was removed from the group. */
  removed: undefined
  /** The group has a recovery phrase, and no backup holds these new keys. */
  'backup-needed': { readonly keys: KeyInfo[] }
  /** Another member called `send`. */
  message: { readonly from: string; readonly topic: string; readonly data: Uint8Array }
  /** A holder sent a false answer. The call went on without it. */
  fault: { readonly device: string }
}

const MESSAGE_KEYS = ['label', 'associatedData'] as const
const OPENING_KEYS = [...MESSAGE_KEYS, 'author'] as const

/** An item's own options over the call's. One that is undefined counts as left out. */
function overlay<Options extends object>(base: Options, own: Partial<Options>): Options {
  return { ...base, ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)) }
}

/** @internal With storage that tabs share, an app holds stand-ins. This finds the real group behind one. */
export const standIns = new WeakMap<Group, () => Group>()

/** One device's place in a group: what it can ask the group's holders to do. */
export class Group extends Emitter<GroupEvents> {
  readonly id: string
  readonly #session: Session
  readonly #membership: GroupMembership
  readonly #encrypts = new Coalescer<Plaintext>()
  readonly #decrypts = new Coalescer<Ciphertext>()

  /** @internal */
  constructor(session: Session) {
    super()
    this.#session = session
    this.#membership = session.group
    this.id = session.group.id
    session.group.onChange(() => this.emit('change', undefined))
    session.group.onBackupNeeded((keys) => this.emit('backup-needed', { keys }))
    session.group.onRemoved(() => this.emit('removed', undefined))
  }

  /** @internal The way in for the optional systems, which are apart so that apps need not ship them. */
  static sessionOf(given: Group): Session {
    const group = standIns.get(given)?.() ?? given
    if (!(isRecord(group) && #session in group)) throw invalid('The group', 'a Group', group)
    return group.#session
  }

  get threshold(): number {
    return this.#membership.threshold
  }

  /** Rises with each refresh or change of the holders or keys. */
  get epoch(): number {
    return this.#membership.epoch
  }

  get members(): Member[] {
    return this.#membership.members.map((member) => ({ ...member }))
  }

  /** Encrypts one message, in one round trip. */
  async encrypt(data: Data, options?: EncryptOptions): Promise<Uint8Array> {
    const checked = checkCallOptions(options, [...MESSAGE_KEYS, 'key'])
    const key = keyName(checked)
    return this.#encrypts.call(key, takePlaintext(this.#session, data, checked), checked, this.#encryptAll(key))
  }

  async decrypt(ciphertext: Uint8Array, options?: DecryptOptions): Promise<Uint8Array> {
    const checked = checkCallOptions(options, OPENING_KEYS)
    return this.#decrypts.call('', takeCiphertext(this.#session, ciphertext, checked), checked, this.#decryptAll)
  }

  /** Encrypts each item apart, under one request. With `settled`, reports each item as `Promise.allSettled` does. */
  encryptMany(list: readonly EncryptItem[], options: EncryptOptions & { settled: true }): Promise<Settled[]>
  encryptMany(list: readonly EncryptItem[], options?: EncryptOptions & { settled?: false }): Promise<Uint8Array[]>
  async encryptMany(list: readonly EncryptItem[], options?: EncryptOptions & { settled?: boolean }): Promise<unknown> {
    const { associatedData, ...checked } = checkCallOptions(options, [...MESSAGE_KEYS, 'key', 'settled'])
    const common = takeAssociatedData(this.#session, { associatedData })
    const take = (item: EncryptItem): Plaintext => {
      if (typeof item === 'string' || isBytes(item) || !isRecord(item))
        return takePlaintext(this.#session, item, checked, common)
      const own = asOptions<Exclude<EncryptItem, Data>>(item, 'An item', [...MESSAGE_KEYS, 'data'])
      return takePlaintext(this.#session, own.data, overlay<MessageOptions>(checked, own), common)
    }
    return runMany(this.#session, list, checked, take, this.#encryptAll(keyName(checked)))
  }

  /** Decrypts a list under one request, and so one prompt. */
  decryptMany(list: readonly DecryptItem[], options: DecryptOptions & { settled: true }): Promise<Settled[]>
  decryptMany(list: readonly DecryptItem[], options?: DecryptOptions & { settled?: false }): Promise<Uint8Array[]>
  async decryptMany(list: readonly DecryptItem[], options?: DecryptOptions & { settled?: boolean }): Promise<unknown> {
    const { associatedData, ...checked } = checkCallOptions(options, [...OPENING_KEYS, 'settled'])
    const common = takeAssociatedData(this.#session, { associatedData })
    const take = (item: DecryptItem): Ciphertext => {
      if (isBytes(item) || !isRecord(item)) return takeCiphertext(this.#session, item, checked, common)
      const own = asOptions(item, 'An item', [...OPENING_KEYS, 'ciphertext'])
      return takeCiphertext(this.#session, own.ciphertext, overlay<OpeningOptions>(checked, own), common)
    }
    return runMany(this.#session, list, checked, take, this.#decryptAll)
  }

  /** Encrypts records in one round trip, so that any range of them can be opened without the rest. */
  async encryptBatch(records: readonly Data[], options?: EncryptBatchOptions): Promise<Uint8Array> {
    return encryptBatch(this.#session, records, checkCallOptions(options, ['label', 'granularity', 'scheme', 'key']))
  }

  async decryptBatch(batch: Uint8Array, options?: DecryptBatchOptions): Promise<Uint8Array[]> {
    return decryptBatch(this.#session, batch, checkCallOptions(options, ['start', 'end', 'label', 'author']))
  }

  /** Encrypts any amount in constant memory. */
  encryptStream(options?: EncryptStreamOptions): TransformStream<Data, Uint8Array> {
    return encryptStream(this.#session, options)
  }

  /** Releases only bytes that are authentic, and fails if the stream is cut short. One approval covers it. */
  decryptStream(options?: DecryptStreamOptions): TransformStream<Uint8Array, Uint8Array> {
    return decryptStream(this.#session, options)
  }

  /** Lets a member whose role is 'reader' decrypt a range of a batch, or all under a label, until it expires. */
  async grant(options: GrantOptions): Promise<Grant> {
    return grantCiphertexts(this.#session, options)
  }

  /** The grants in force: on a holder all of them, and on a reader its own. */
  grants(): Grant[] {
    return this.#session.grants.list(this.#session.group)
  }

  /** What a ciphertext or batch says of itself, with its author's signature checked. It needs no other device. */
  async inspect(ciphertext: Uint8Array): Promise<CiphertextInfo> {
    const { core, group, limits } = this.#session
    const bytes = asBytes(ciphertext, 'A ciphertext')
    return takeInfo(core.exports.inspect(group.handle, bytes.subarray(0, limits.headerBytes), bytes.length))
  }

  /** Decrypts a message or batch, and encrypts it again under the newest key of its name, or under `key`. */
  async rewrap(ciphertext: Uint8Array, options?: DecryptOptions & KeyOption): Promise<Uint8Array> {
    const {
      key: chosen,
      label: expectedLabel,
      author,
      associatedData: given,
      ...call
    } = checkCallOptions(options, [...OPENING_KEYS, 'key'])
    const bytes = new Uint8Array(asBytes(ciphertext, 'A ciphertext'))
    const associatedData = takeAssociatedData(this.#session, { associatedData: given })
    const { label, keyId, scheme, granularity } = await this.inspect(bytes)
    const key = chosen ?? this.keys().find(({ id }) => id === keyId)?.name
    const opening = { ...phase(call, 0, 0.5), label: expectedLabel, author }
    const sealing = { ...phase(call, 0.5, 1), label, key }
    if (scheme !== 'dise')
      return this.encryptBatch(await this.decryptBatch(bytes, opening), { ...sealing, scheme, granularity })
    return this.encrypt(await this.decrypt(bytes, { ...opening, associatedData }), { ...sealing, associatedData })
  }

  /** A plain BLS signature, as Ethereum uses: 96 bytes, in G2, under the proof-of-possession tag. */
  async sign(message: Data, options?: SignOptions): Promise<Uint8Array> {
    const session = this.#session
    const checked = checkCallOptions(options, ['key'])
    const [key, given] = [keyName(checked), asData(message, 'The message')]
    if (given.length > session.limits.signedMessageBytes) {
      throw new QuorateError(
        'LIMIT_EXCEEDED',
        'Every holder is sent the message, so it has at most 16 MiB. Sign its hash.',
      )
    }
    const bytes = new Uint8Array(given)
    const start = () => session.core.exports.Round.sign(session.group.handle, key, bytes)
    return owning(await session.ask({ operation: 'sign', bytes: bytes.length, start }, checked), (round) =>
      round.output(),
    )
  }

  /** The 48-byte key that verifies `sign`'s signatures. It never changes. */
  publicKey(options?: KeyOption): Uint8Array {
    const name = keyName(asOptions(options, 'The options', ['key']))
    const found = this.keys().find((key) => key.scheme === 'bls' && key.current && key.name === name)
    if (found?.publicKey === undefined) {
      throw new QuorateError('INVALID_INPUT', 'This group has no signing key of that name. See group.keys().')
    }
    return found.publicKey.slice()
  }

  keys(): KeyInfo[] {
    return this.#session.group.keys()
  }

  /** Who is in the group and reachable, what is pending, and how many losses it survives. */
  async status(): Promise<GroupStatus> {
    return this.#session.group.status()
  }

  /** Adds or removes members, or changes the threshold. The keys stay the same, and a removal binds at once. */
  async reshare(options: ReshareOptions): Promise<void> {
    return this.#session.group.reshare(options)
  }

  /** Gives every holder new shares of the same keys, so that shares copied earlier are of no use with later ones. */
  async refresh(options?: ChangeOptions): Promise<void> {
    return this.#session.group.refresh(options)
  }

  async createKey(options: CreateKeyOptions): Promise<KeyInfo> {
    return this.#session.group.createKey(options)
  }

  /** Makes a new key under an existing name. New data uses it, and old data still opens. */
  async rotateKey(options: RotateKeyOptions): Promise<KeyInfo> {
    return this.#session.group.rotateKey(options)
  }

  /** Shares out an existing BLS key, which keeps its public key and signatures. */
  async importKey(options: ImportKeyOptions): Promise<KeyInfo> {
    return this.#session.group.importKey(options)
  }

  /** Sets the phrase that backups are encrypted to. Only its public key is kept. */
  async setRecovery(phrase: string, options?: ChangeOptions): Promise<void> {
    return this.#session.group.setRecovery(phrase, options)
  }

  /** What `status()` and approval requests show for a phrase, so that a person can compare. */
  recoveryFingerprint(phrase: string): string {
    return this.#session.group.recoveryFingerprint(phrase)
  }

  /** Every holder's shares, encrypted to the recovery phrase. `device.restoreGroup` takes both. */
  async backup(options?: ChangeOptions): Promise<Uint8Array> {
    return this.#session.group.backup(options)
  }

  /** Checks that a backup and phrase really restore this group's keys. */
  async verifyBackup(backup: Uint8Array, phrase: string): Promise<BackupReport> {
    return this.#session.group.verifyBackup(backup, phrase)
  }

  /** Sends the app's own bytes to a member, which gets a 'message' event. Resolves once it has. */
  async send(
    member: string | { readonly id: string },
    topic: string,
    data: Data,
    options?: SendOptions,
  ): Promise<void> {
    const { signal, timeout } = asOptions(options, 'The options', ['signal', 'timeout'])
    const to = isRecord(member) ? member.id : member
    const bytes = asData(data, 'The data')
    if (to === this.#session.self || !this.#session.group.members.some(({ id }) => id === to)) {
      throw new QuorateError('INVALID_INPUT', 'A message can be sent only to another member of the group.')
    }
    if (asText(topic, 'The topic').length > MAX_TOPIC_LENGTH || bytes.length > MAX_MESSAGE_BYTES) {
      throw new QuorateError(
        'LIMIT_EXCEEDED',
        `A message has at most 16 MiB, and its topic ${MAX_TOPIC_LENGTH} characters.`,
      )
    }
    if (timeout !== undefined) asInteger(timeout, 'timeout', 1, MAX_TIMEOUT_MS)
    await this.#session.post(to, { group: this.id, topic, data: new Uint8Array(bytes) }, { signal, timeout })
  }

  toJSON(): { id: string; threshold: number; members: Member[] } {
    return { id: this.id, threshold: this.threshold, members: this.members }
  }

  #encryptAll(key: string): RunAll<Plaintext> {
    return async (messages, options, report) => {
      const ciphertexts = await encryptAll(this.#session, messages, key, options)
      ciphertexts.forEach((value, index) => report(index, { status: 'fulfilled', value }))
    }
  }

  readonly #decryptAll: RunAll<Ciphertext> = (ciphertexts, options, report) =>
    decryptAll(this.#session, ciphertexts, options, report)
}
