import { attempt, button, confirm, download, field, h, heading, list, openDialog, when } from './ui.js'

const titleOf = ({ label }) => label.slice(label.indexOf('/') + 1)
const isFile = ({ label }) => label.startsWith('files/')

function edit(notebook, entry, text = '') {
  const dialog = openDialog(entry ? 'Note' : 'New note')
  const title = h('input', { value: entry ? titleOf(entry) : '', maxLength: 200 })
  const body = h('textarea', { value: text, rows: 8 })
  const save = async () => {
    const [label, bytes] = [`notes/${title.value.trim() || 'Untitled'}`, new TextEncoder().encode(body.value)]
    if (await attempt('Saving', ({ signal }) => notebook.save(label, bytes, { replacing: entry, signal })))
      dialog.close()
  }
  const content = [
    field('Title', title, 'Titles are not secret: your other devices show them when they ask you.'),
    field('Text', body),
  ]
  dialog.show(content, button('Close', dialog.close), button('Save', save, 'primary'))
}

async function open(notebook, entry) {
  const opened = await attempt(`Opening ${titleOf(entry)}`, (options) => notebook.open(entry, options))
  if (!opened) return
  if (isFile(entry)) download(titleOf(entry), opened.value)
  else edit(notebook, entry, new TextDecoder().decode(opened.value))
}

function addFile(notebook) {
  const onchange = ({
    target: {
      files: [file],
    },
  }) =>
    attempt(`Adding ${file.name}`, async (options) =>
      notebook.save(`files/${file.name}`, new Uint8Array(await file.arrayBuffer()), options),
    )
  h('input', { type: 'file', onchange }).click()
}

async function remove(notebook, entry) {
  const warning = h('p.muted', 'It goes from all of your devices.')
  if (await confirm(`Delete ${titleOf(entry)}?`, warning, 'Delete', 'danger')) await notebook.delete(entry)
}

export function notesScreen({ notebook }) {
  const row = (entry) =>
    h(
      'li',
      h(
        'button.open.grow',
        { onclick: () => open(notebook, entry) },
        titleOf(entry),
        h('small', `${isFile(entry) ? 'File' : 'Note'} · ${when(entry.time)}`),
      ),
      button('Delete', () => remove(notebook, entry)),
    )
  return [
    heading(
      'Notes',
      button('Add file', () => addFile(notebook)),
      button('New note', () => edit(notebook), 'primary'),
    ),
    list(
      notebook.entries.map(row),
      'Nothing here yet. What you write is encrypted, and takes two of your devices to open.',
    ),
  ]
}
