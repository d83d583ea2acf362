import { hex } from '@scure/base'

import { button, h, openDialog } from './ui.js'

/** A gateway often answers first, and a prompt that is withdrawn at once need not flash by. */
const SHOW_AFTER_MS = 300

const WISHES = {
  decrypt: 'wants to open',
  sign: 'wants to sign',
  reshare: 'wants to change your devices',
  join: 'wants this device to hold a share',
  import: 'wants to import a key',
  backup: 'wants to make a backup',
  'set-recovery': 'wants to set a recovery phrase',
}

/** As text, unless that would hide or reorder any of it. */
function describeMessage(bytes) {
  const text = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes)
  return /[\p{C}\ufffd]/u.test(text.replaceAll('\n', '')) ? `0x${hex.encode(bytes)}` : text
}

export function describeItem(item) {
  if (item.message instanceof Uint8Array) return describeMessage(item.message)
  if (item.label !== undefined) return item.label
  if (item.type === 'add' || item.type === 'remove' || item.type === 'member') {
    return `${{ add: 'Add', remove: 'Remove', member: 'With' }[item.type]} ${item.name} (…${item.id.slice(-6)})`
  }
  if (item.type === 'threshold') return `Any ${item.threshold} of ${item.holders} devices can open everything`
  if (item.type === 'recovery') return `Recovery phrase ${item.fingerprint}`
  if (item.type === 'restored') return 'Its keys came from a backup, so one device has seen them whole'
  if (item.type === 'key') return `Key “${item.name}”`
  return item.message ? `A message of ${item.message.length} bytes` : JSON.stringify(item)
}

/** This device's `approve`: it asks its person every time. */
export function askPerson({ fromName, operation, items, context, signal }) {
  const dialog = openDialog(`${fromName} ${WISHES[operation] ?? `wants to ${operation}`}`)
  return new Promise((resolve) => {
    const content = [
      context.origin !== undefined &&
        h('p', 'For the page ', h('strong', context.origin), h('small', `So ${fromName} says.`)),
      items.length > 0 && h('p.quote', items.map(describeItem).join('\n')),
      h('p.muted', 'Approve only if you asked for this just now.'),
    ]
    const approve = button('Approve', () => (resolve(true), dialog.close()), 'primary')
    setTimeout(() => dialog.show(content, button('Refuse', dialog.close), approve), SHOW_AFTER_MS)
    dialog.closed.onabort = () => resolve(false)
    signal.addEventListener('abort', dialog.close)
  })
}
