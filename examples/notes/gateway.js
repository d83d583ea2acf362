// The demo's gateway: a holder that is always on. It opens a few notes by itself, and asks at the terminal for the rest.
import { createInterface } from 'node:readline'

import { Device, policy } from 'quorate'
import { fileStorage } from 'quorate/node'

const { allOf, anyOf, forOperation, labelPrefix, rateLimit } = policy
const [directory, relay] = process.argv.slice(2)

/** Other devices choose these texts, so none of their control characters reaches the terminal. */
const quote = (value) => JSON.stringify(value).replace(/\p{C}/gu, '?')
const waiting = new Map()
let lastNumber = 0

function askOperator({ fromName, operation, items, signal }) {
  const number = String(++lastNumber)
  const summary = items.map(
    (item) =>
      item.label ??
      (item.message
        ? Buffer.from(item.message).toString()
        : [item.type, item.name ?? item.fingerprint ?? item.threshold].join(' ')),
  )
  console.log(`${quote(fromName)} asks to ${operation} ${quote(summary)}. Type "yes ${number}" or "no ${number}".`)
  return new Promise((resolve) => {
    waiting.set(number, resolve)
    signal.addEventListener('abort', () => resolve(false))
  }).finally(() => waiting.delete(number))
}

const gateway = await Device.open({
  name: 'gateway',
  storage: fileStorage(directory),
  listen: [],
  relays: [relay],
  // With one stolen device this is a quorum, so it never opens files or signs by itself.
  approve: anyOf(
    allOf(forOperation('decrypt'), labelPrefix('notes/'), rateLimit({ items: 20, windowMs: 3_600_000 })),
    askOperator,
  ),
})

async function obey(line) {
  const [, answer, number] = /^(yes|no) (\d+)$/.exec(line) ?? []
  if (answer) return waiting.has(number) ? waiting.get(number)(answer === 'yes') : console.log('That request is over.')
  const { inviter, shortCode } = await gateway.join(line.slice(line.indexOf('#') + 1))
  console.log(`The gateway has joined ${quote(inviter.name)}, which should show ${shortCode.replace(/^.../, '$& ')}.`)
}

createInterface({ input: process.stdin, terminal: false }).on('line', (line) => {
  if (line.trim() !== '') obey(line.trim()).catch((error) => console.log(error.message))
})
for (const event of ['SIGINT', 'SIGTERM', 'disconnect'])
  process.on(event, () => gateway.close().then(() => process.exit()))
process.send('ready')
