import { renderSVG } from 'uqr'

import { attempt, button, confirm, field, h, openDialog } from './ui.js'

const shortCodeOf = (digits) => h('p.code', `${digits.slice(0, 3)} ${digits.slice(3)}`)

/** Shows a QR code and link. Gives the device that joined, once its person has compared the short code. */
export async function invite(device) {
  const dialog = openDialog('Add a device')
  try {
    dialog.show(h('p.muted', 'Reaching the relay…'), button('Cancel', dialog.close))
    const { code, accepted } = await device.invite({ signal: dialog.closed })
    // A fragment is never sent to the server.
    const link = new URL(`#${code}`, location.href).href
    const content = [
      h('p.muted', 'Scan this with the other device, or open the link on it. It works once, for 10 minutes.'),
      h('img.qr', {
        alt: 'QR code of the link',
        src: `data:image/svg+xml,${encodeURIComponent(renderSVG(link, { border: 3 }))}`,
      }),
      field('Link', h('input', { value: link, readOnly: true })),
    ]
    dialog.show(
      content,
      button('Cancel', dialog.close),
      button('Copy link', () => navigator.clipboard.writeText(link), 'primary'),
    )
    const joiner = await accepted
    dialog.close()
    const question = [
      h('p', h('strong', joiner.name), ' has joined. Does it show this code?'),
      shortCodeOf(joiner.shortCode),
    ]
    if (await confirm('Compare the codes', question, 'They match')) return joiner
    await device.unpair(joiner)
  } catch (error) {
    dialog.show(h('p.error', error.message), button('Close', dialog.close))
  }
}

/** Joins by a link, and shows the short code until the inviter has added this device. */
export async function join(device, link) {
  const joined = await attempt('Joining', (options) => device.join(link.slice(link.indexOf('#') + 1), options))
  if (!joined) return
  const { inviter, shortCode, group } = joined.value
  const dialog = openDialog(`Joining ${inviter.name}`)
  const content = [h('p', 'Check that it shows this code, and go on there.'), shortCodeOf(shortCode)]
  dialog.show(
    content,
    button('Cancel', () => device.unpair(inviter).then(dialog.close)),
  )
  group.then(dialog.close, dialog.close)
}

export async function askForLink(device) {
  const input = h('input', { autocomplete: 'off' })
  if (await confirm('Join your other devices', field('Link', input, 'Choose “Add a device” on one of them.'), 'Join')) {
    await join(device, input.value)
  }
}
