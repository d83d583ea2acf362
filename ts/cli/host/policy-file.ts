import { type ApprovalRequest, type Approve, type CiphertextItem, type Grant, policy } from '../../index.js'
import { Table } from '../settings-file.js'
import { excerpt } from '../text.js'
import { DURATION_FORM, parseDuration } from '../values.js'

type Operation = ApprovalRequest['operation']

const LABELLED: readonly Operation[] = ['encrypt', 'decrypt', 'grant']
const OPERATIONS: readonly string[] = [
  ...LABELLED,
  ...([
    'sign',
    'join',
    'reshare',
    'create-key',
    'rotate-key',
    'import',
    'set-recovery',
    'backup',
  ] satisfies Operation[]),
]
const RULE_KEYS = ['operations', 'from', 'groups', 'labels']

export interface Rule {
  readonly operations: Operation[]
  readonly from?: string[]
  readonly groups?: string[]
  readonly labels?: string[]
  readonly limit?: { readonly items: number; readonly windowMs: number }
}

export interface Policy {
  readonly checksEncrypt: boolean
  readonly allow: readonly Rule[]
  readonly deny: readonly Rule[]
  /** Undefined if no rule covers the request. */
  decide(request: ApprovalRequest): boolean | undefined
}

function listIn(table: Table, key: string, form = '', isValid: (text: string) => boolean = () => true) {
  const list = table.texts(key)
  if (list?.length === 0) throw table.mistake(`${key} is empty`)
  const wrong = list?.find((text) => !isValid(text))
  if (wrong !== undefined) throw table.mistake(`${excerpt(wrong)} in ${key} is not ${form}`)
  return list
}

function isDeviceId(text: string): boolean {
  try {
    return Boolean(policy.fromMember(text))
  } catch {
    return false
  }
}

function readRule(table: Table, checksEncrypt: boolean): Rule {
  const operations = (listIn(table, 'operations', `one of ${OPERATIONS.join(', ')}`, (text) =>
    OPERATIONS.includes(text),
  ) ?? table.missing('operations')) as Operation[]
  const from = listIn(table, 'from', "a device's id, as quorate status shows it", isDeviceId)
  const groups = listIn(table, 'groups', "a group's whole id", (text) => /^[0-9a-f]{32}$/.test(text))
  const labels = listIn(table, 'labels', 'a plain prefix: there are no wildcards', (text) => !text.endsWith('*'))
  const unlabelled = operations.find((operation) => !LABELLED.includes(operation))
  if (labels && unlabelled) throw table.mistake(`${unlabelled} has no labels. Give it a rule of its own`)
  if (operations.includes('encrypt') && !checksEncrypt) {
    throw table.mistake('a rule for encrypt needs check_encrypt = true at the top of the file')
  }
  return { operations, from, groups, labels }
}

/** A line that is lost from a rule must not widen it, so whom and what it allows are always spelled out. */
function readAllowance(table: Table, checksEncrypt: boolean): Rule {
  const rule = readRule(table, checksEncrypt)
  if (!rule.from) table.missing('from')
  if (!rule.labels && rule.operations.some((operation) => LABELLED.includes(operation))) {
    table.missing('labels', 'To allow every label, write labels = [""]')
  }
  const limit = table.table('limit', ['items', 'per'])
  if (!limit) return rule
  const asCount = (value: unknown) => (Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : undefined)
  const items = limit.get('items', 'a whole number from 1', asCount) ?? limit.missing('items')
  const windowMs = limit.get('per', `${DURATION_FORM}, in quotes`, parseDuration) ?? limit.missing('per')
  return { ...rule, limit: { items, windowMs } }
}

/** One item is enough for a refusal, or a request could hide a forbidden label among others. */
function touchesLabels(prefixes: string[]): Approve {
  return ({ items }) =>
    (items as readonly (CiphertextItem | Grant)[]).some((item) => {
      const isPrefix = 'scope' in item && item.scope === 'labels'
      return prefixes.some((prefix) => item.label.startsWith(prefix) || (isPrefix && prefix.startsWith(item.label)))
    })
}

function matcher({ operations, from, groups, labels, limit }: Rule, byLabels: (prefixes: string[]) => Approve) {
  const tests = [
    policy.forOperation(...operations),
    from && policy.fromMember(...from),
    groups && policy.inGroup(...groups),
    labels && byLabels(labels),
    limit && policy.rateLimit(limit),
  ]
  return (request: ApprovalRequest): boolean => tests.every((test) => test === undefined || test(request) === true)
}

/** With no file, there are no rules. */
export async function readPolicy(path: string | undefined): Promise<Policy> {
  const keys = ['check_encrypt', 'allow', 'deny']
  const file = path === undefined ? new Table('', {}, keys) : await Table.read(path, keys)
  const checksEncrypt = file.flag('check_encrypt') ?? false
  const allow = file.tables('allow', [...RULE_KEYS, 'limit']).map((table) => readAllowance(table, checksEncrypt))
  const deny = file.tables('deny', RULE_KEYS).map((table) => readRule(table, checksEncrypt))
  const allowances = allow.map((rule) => matcher(rule, (prefixes) => policy.labelPrefix(...prefixes)))
  const refusals = deny.map((rule) => matcher(rule, touchesLabels))
  const decide = (request: ApprovalRequest): boolean | undefined => {
    if (refusals.some((matches) => matches(request))) return false
    return allowances.some((matches) => matches(request)) ? true : undefined
  }
  return { checksEncrypt, allow, deny, decide }
}
