import { base64 } from '@scure/base'
import { generateRecoveryPhrase } from 'quorate'

import { attempt, button, confirm, download, field, h, heading } from './ui.js'

async function choosePhrase(group) {
  const phrase = generateRecoveryPhrase()
  const content = [
    h('p.muted', 'Write these words on paper. They are shown once, and no device keeps them.'),
    h(
      'ol.words',
      phrase.split(' ').map((word) => h('li', word)),
    ),
    h('small', `Your other devices will call it ${group.recoveryFingerprint(phrase)}.`),
  ]
  if (await confirm('Your recovery phrase', content, 'Written down')) {
    await attempt('Setting the phrase', (options) => group.setRecovery(phrase, options))
  }
}

function saveBackup(group, notebook) {
  return attempt('Making a backup', async (options) => {
    const keys = base64.encode(await group.backup(options))
    download('notes-backup.json', JSON.stringify({ keys, entries: await notebook.export() }))
  })
}

/** Makes a new group, of this device and `members`, from a backup. */
export async function restore(device, members, notebookOf) {
  const [file, phrase] = [
    h('input', { type: 'file' }),
    h('textarea', { rows: 6, autocomplete: 'off', spellcheck: false }),
  ]
  if (!(await confirm('Restore a backup', [field('Backup file', file), field('Recovery phrase', phrase)], 'Restore')))
    return
  await attempt('Restoring', async ({ signal }) => {
    if (file.files.length === 0) throw new Error('Choose the backup file.')
    const { keys, entries } = JSON.parse(await file.files[0].text())
    const group = await device.restoreGroup({
      threshold: 2,
      members,
      backup: base64.decode(keys),
      phrase: phrase.value,
      signal,
    })
    await notebookOf(group).import(entries)
  })
}

export function backupScreen({ group, notebook, status: { recovery } }) {
  const step = (title, text, action) =>
    h('section.card.stack', h('h2', title), h('p.muted', text), h('div.row', action))
  const save = button('Save a backup', () => saveBackup(group, notebook), 'primary')
  return [
    heading('Backup'),
    h(
      'p.muted',
      'The file and the phrase together bring your notes back, even if every device is lost. Keep them apart.',
    ),
    recovery === undefined
      ? step(
          '1. Recovery phrase',
          'You have none yet.',
          button('Make a phrase', () => choosePhrase(group), 'primary'),
        )
      : step(
          '1. Recovery phrase',
          `It is set, as ${recovery}.`,
          button('Make a new phrase', () => choosePhrase(group)),
        ),
    step(
      '2. Backup file',
      'It holds the key, and your notes as they are now, all encrypted.',
      Object.assign(save, { disabled: recovery === undefined }),
    ),
  ]
}
