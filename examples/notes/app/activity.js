import { verifyAuditLog } from 'quorate'

import { describeItem } from './approval.js'
import { button, download, h, heading, list, when } from './ui.js'

const SHOWN = 100

export async function activityScreen({ device }) {
  const log = await device.exportAuditLog()
  const { entries } = verifyAuditLog(log, { device: device.id })
  const row = ({ fromName = 'A stranger', operation, items, time, outcome }) =>
    h(
      'li',
      h(
        'div.grow',
        h('strong', `${fromName}: ${operation}`),
        items.slice(0, 3).map((item) => h('small', describeItem(item))),
        h('small', when(time)),
      ),
      h(outcome === 'answered' ? 'span.badge' : 'span.badge.warn', outcome),
    )
  return [
    heading(
      'Activity',
      button('Export', () => download('audit-log.jsonl', log)),
    ),
    h(
      'p.muted',
      'What your other devices have asked of this one. The log is signed, and its signature has been checked.',
    ),
    list(entries.slice(-SHOWN).reverse().map(row), 'Nothing has been asked yet.'),
  ]
}
