import { keyFromDeviceId } from '../engine/device-id.js'
import type { Membership, Proposal } from '../engine/generated/device/index.js'
import { QuorateError } from '../error.js'
import { abortable, asBytes, asText, invalid } from '../input.js'
import { openKeystore } from '../keystore/eip2335.js'
import { Listeners } from '../listeners.js'
import { owning } from '../quorum/core.js'
import { asDevices, asScheme, asThreshold, checkOptions, rollOf } from './arguments.js'
import { Call, type CallTerms } from './call.js'
import { type Done, type Host, type Snapshot, using } from './core.js'
import { closedError, type Machine } from './machine.js'
import { withEntropy } from './recovery.js'
import { awaitStayingHolders, requireStayingHolders } from './removal.js'
import type {
  BackupReport,
  ChangeOptions,
  CreateKeyOptions,
  GroupStatus,
  ImportKeyOptions,
  KeyInfo,
  Member,
  ReshareOptions,
  RotateKeyOptions,
} from './types.js'

function copyOf({ publicKey, ...key }: KeyInfo): KeyInfo {
  return publicKey === undefined ? key : { ...key, publicKey: publicKey.slice() }
}

function summaryOf({ epoch, members, revoked }: Snapshot): string {
  return JSON.stringify([epoch, members, revoked])
}

/** One device's place in one group, and the calls that change the group. */
export class GroupMembership {
  readonly #host: Host
  readonly #machine: Machine
  readonly #changes = new Listeners()
  readonly #removals = new Listeners()
  readonly #newKeys = new Listeners<KeyInfo[]>()
  #seen: Snapshot
  #latestCall: Call | undefined

  constructor(host: Host, machine: Machine) {
    this.#host = host
    this.#machine = machine
    this.#seen = machine.snapshot
    machine.steps.add(() => this.#announce())
  }

  /** Only ever holds state that is durable. */
  get handle(): Membership {
    return this.#machine.handle
  }

  get id(): string {
    return this.#machine.snapshot.id
  }

  get members(): readonly Member[] {
    return this.#machine.snapshot.members
  }

  get threshold(): number {
    return this.#machine.snapshot.threshold
  }

  get epoch(): number {
    return this.#machine.snapshot.epoch
  }

  /** The device that brought this one into the group. It may have left since. */
  get sponsor(): string | undefined {
    return this.#machine.snapshot.sponsor
  }

  get isRemoved(): boolean {
    return this.#machine.snapshot.standing !== 'member'
  }

  onChange(listener: () => void): () => void {
    return this.#changes.add(listener)
  }

  onRemoved(listener: () => void): () => void {
    return this.#removals.add(listener)
  }

  /** Called with the keys that no backup covers, when a group with a recovery key gets a new key. */
  onBackupNeeded(listener: (keys: KeyInfo[]) => void): () => void {
    return this.#newKeys.add(listener)
  }

  /** Await this before serving a request. Just after waking, it waits up to 3 s for word of a revocation. */
  whenInformed(requester: string): Promise<void> | undefined {
    const machine = this.#machine
    const refusal = machine.barred.get(requester)
    if (refusal && this.members.some(({ id }) => id === requester)) return Promise.reject(refusal)
    const remaining = (): number => machine.handle.waitBeforeServing(keyFromDeviceId(requester), performance.now())
    const wait = machine.isClosed ? 0 : remaining()
    if (wait === 0) return undefined
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer)
        stop()
        resolve(machine.barred.has(requester) ? this.whenInformed(requester) : undefined)
      }
      const timer = setTimeout(end, wait)
      const stop = machine.steps.add(() => void (remaining() === 0 && end()))
    })
  }

  keys(): KeyInfo[] {
    return this.#machine.snapshot.keys.map(copyOf)
  }

  status(): GroupStatus {
    const { snapshot, activity } = this.#machine
    const { epoch, threshold, recovery, restored } = snapshot
    const { link, self } = this.#host
    const members = snapshot.members.map((member) => ({
      ...member,
      reachable: member.id === self || link.isConnected(member.id),
    }))
    const holders = members.filter(({ role }) => role === 'holder')
    const { pending, faults } = activity
    return {
      epoch,
      threshold,
      members,
      hasQuorum: !this.isRemoved && holders.filter(({ reachable }) => reachable).length >= threshold,
      survivableLosses: holders.length - threshold,
      revoked: snapshot.revoked.map((device) => ({ ...device })),
      pending: pending && {
        proposer: pending.proposer,
        operation: pending.operation ?? (pending.isRefresh ? 'refresh' : 'change'),
        threshold: pending.next.threshold,
        members: pending.next.members,
        waitingFor: pending.waitingFor.map(({ id }) => id),
      },
      recovery,
      restored,
      notBackedUp: this.#notBackedUp(),
      faults: faults.map(({ devices, message }) => ({ device: devices[0], reason: message })),
      removed: this.isRemoved,
    }
  }

  async reshare(options?: ReshareOptions): Promise<void> {
    const {
      add = [],
      remove = [],
      threshold,
      force = false,
      ...call
    } = checkOptions(options, ['add', 'remove', 'threshold', 'force'])
    const [added, removed] = [asDevices(add, 'add'), asDevices(remove, 'remove')]
    if (threshold !== undefined) asThreshold(threshold)
    if (typeof force !== 'boolean') throw invalid('force', 'true or false', force)
    const proposal = using(rollOf(this.#host, added, removed, this.#machine.snapshot.members), (roll) =>
      this.#proposals.reshare(roll, threshold),
    )
    const [host, machine, isGuarded] = [this.#host, this.#machine, removed.length > 0 && !force]
    await owning(proposal, async () => {
      if (isGuarded) await awaitStayingHolders(host, machine, proposal, call)
      const check = isGuarded ? () => requireStayingHolders(host, machine, proposal) : undefined
      await this.#call(proposal, call, { operation: 'reshare', check }, removed.length > 0)
    })
  }

  async refresh(options?: ChangeOptions): Promise<void> {
    const call = checkOptions(options)
    await this.#propose(this.#proposals.refresh(), call, { operation: 'refresh' })
  }

  async createKey(options: CreateKeyOptions): Promise<KeyInfo> {
    const { scheme, name, ...call } = checkOptions(options, ['scheme', 'name'])
    return this.#addKey(this.#proposals.createKey(asScheme(scheme), asText(name, 'name')), call)
  }

  async rotateKey(options: RotateKeyOptions): Promise<KeyInfo> {
    const { scheme, name = 'default', ...call } = checkOptions(options, ['scheme', 'name'])
    return this.#addKey(this.#proposals.rotateKey(asScheme(scheme), asText(name, 'name')), call)
  }

  async importKey(options: ImportKeyOptions): Promise<KeyInfo> {
    const { name, secretKey, keystore, password, ...call } = checkOptions(options, [
      'name',
      'secretKey',
      'keystore',
      'password',
    ])
    const keyName = asText(name, 'name')
    if ((secretKey === undefined) === (keystore === undefined)) {
      throw new QuorateError('INVALID_INPUT', 'Give either secretKey, or keystore and password.')
    }
    if (keystore === undefined)
      return this.#addKey(this.#proposals.importKey(keyName, asBytes(secretKey, 'secretKey', 32)), call)
    const publicKeyOf = (secret: Uint8Array): Uint8Array => this.#host.engine.exports.blsPublicKey(secret)
    const opened = await openKeystore(keystore, password as string, { publicKeyOf, signal: call.signal })
    try {
      return this.#addKey(this.#proposals.importKey(keyName, opened), call)
    } finally {
      opened.fill(0)
    }
  }

  async setRecovery(phrase: string, options?: ChangeOptions): Promise<void> {
    const call = checkOptions(options)
    await this.#propose(
      withEntropy(phrase, (entropy) => this.#proposals.setRecovery(entropy)),
      call,
    )
  }

  /** The fingerprint by which `approve` and `status()` show a phrase. */
  recoveryFingerprint(phrase: string): string {
    return withEntropy(phrase, (entropy) => this.#host.engine.exports.recoveryFingerprint(entropy))
  }

  async backup(options?: ChangeOptions): Promise<Uint8Array> {
    const call = checkOptions(options)
    return (await this.#propose(this.#proposals.backup(), call)).backup as Uint8Array
  }

  verifyBackup(backup: Uint8Array, phrase: string): BackupReport {
    if (this.#machine.isClosed) throw closedError()
    const opened = withEntropy(phrase, (entropy) =>
      this.#host.engine.exports.Backup.open(asBytes(backup, 'The backup'), entropy),
    )
    const report = using(opened, () => this.handle.compare(opened) as BackupReport)
    if (report.keys.length === 0)
      throw new QuorateError('INVALID_INPUT', "The backup is sound, but holds another group's keys.")
    return { ...report, keys: report.keys.map(copyOf), missingKeys: report.missingKeys.map(copyOf) }
  }

  get #proposals(): typeof Proposal {
    return this.#host.engine.exports.Proposal
  }

  async #addKey(proposal: Proposal, options: ChangeOptions): Promise<KeyInfo> {
    return copyOf((await this.#propose(proposal, options)).key as KeyInfo)
  }

  #propose(proposal: Proposal, options: ChangeOptions, terms: CallTerms = {}): Promise<Done> {
    return owning(proposal, () => this.#call(proposal, options, terms))
  }

  /** Calls take turns, but a removal waits for nothing. */
  async #call(proposal: Proposal, options: ChangeOptions, terms: CallTerms, isUrgent = false): Promise<Done> {
    while (this.#latestCall !== undefined && !isUrgent) {
      const ended = this.#latestCall.result.catch(() => undefined)
      await abortable(ended, options.signal)
    }
    const earlier = this.#latestCall
    const onAccepted = (): void => earlier?.displace()
    const call = (this.#latestCall = new Call(this.#host, this.#machine, proposal, options, { ...terms, onAccepted }))
    return call.result.finally(() => {
      if (this.#latestCall === call) this.#latestCall = earlier?.isOver === false ? earlier : undefined
    })
  }

  #notBackedUp(): KeyInfo[] {
    const { keys, notBackedUp } = this.#machine.snapshot
    return keys.filter(({ id }) => notBackedUp.includes(id)).map(copyOf)
  }

  #announce(): void {
    const [before, now] = [this.#seen, this.#machine.snapshot]
    if (before === now) return
    this.#seen = now
    if (before.standing !== 'member') return
    if (now.standing === 'removed') return this.#removals.emit()
    if (summaryOf(before) !== summaryOf(now)) this.#changes.emit()
    const hasNewNeed = now.keys.length > before.keys.length || now.recovery !== before.recovery
    if (hasNewNeed && now.recovery !== undefined) this.#newKeys.emit(this.#notBackedUp())
  }
}
