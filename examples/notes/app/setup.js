import { restore } from './backup.js'
import { askForLink, invite } from './pairing.js'
import { attempt, button, field, h, list } from './ui.js'

/** The devices whose short codes have been compared. */
const confirmed = []

export const page = (title, text, ...content) =>
  h('div.welcome.stack', h('p.brand', 'Quorate Notes'), h('h1', title), h('p.muted', text), content)

export function nameScreen(onName) {
  const input = h('input', {
    required: true,
    maxLength: 20,
    pattern: '.*\\S.*',
    placeholder: 'Such as “laptop” or “phone”',
  })
  const onsubmit = (event) => {
    event.preventDefault()
    onName(input.value.trim())
  }
  return page(
    'Notes that take two of your devices to open',
    'One key is spread over your own devices, so a lost or stolen one gives nothing away.',
    h('form.card.stack', { onsubmit }, field('Name this device', input), h('button.primary', 'Continue')),
  )
}

export function setupScreen(device, notebookOf, render) {
  const add = async () => {
    const joiner = await invite(device)
    if (joiner && !confirmed.some(({ id }) => id === joiner.id)) confirmed.push(joiner)
    render()
  }
  const create = () =>
    attempt('Making the key', ({ signal }) => device.createGroup({ threshold: 2, members: confirmed, signal }))
  const row = (name, detail) => h('li', h('span.dot.on'), h('div.grow', h('strong', name), h('small', detail)))
  return page(
    'Gather your devices',
    'It takes two to open a note. With three, you can lose one and keep everything.',
    list([row(device.name, 'This device'), ...confirmed.map(({ name }) => row(name, 'Paired'))]),
    button('Add a device', add, confirmed.length < 2 ? 'primary' : 'plain'),
    ...(confirmed.length === 0
      ? [button('Join with a link', () => askForLink(device))]
      : [
          button('Make the key', create, confirmed.length < 2 ? 'plain' : 'primary'),
          button('Restore a backup', () => restore(device, confirmed, notebookOf)),
        ]),
  )
}

export function forgetConfirmed() {
  confirmed.length = 0
}
