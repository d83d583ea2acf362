// The few building blocks of every screen. Strings become text nodes, so nothing that a device sends is ever markup.

/** `h('button.primary', { onclick }, 'Save')`. Children that are false or undefined are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.')
  const properties = rest[0]?.constructor === Object ? rest.shift() : {}
  const element = Object.assign(document.createElement(tag), properties)
  element.classList.add(...classes)
  element.append(...rest.flat().filter((child) => child !== false && child !== undefined))
  return element
}

export const button = (label, onclick, kind = 'plain') => h(`button.${kind}`, { type: 'button', onclick }, label)
export const field = (label, input, hint) => h('label', label, input, hint && h('small', hint))
export const heading = (title, ...actions) => h('div.row', h('h1.grow', title), actions)
export const list = (rows, emptyText) => (rows.length > 0 ? h('ul.card.list', rows) : h('p.card.empty', emptyText))
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })

/** A modal dialog. `closed` is a signal that aborts when it goes, and `show` replaces what is in it. */
export function openDialog(title) {
  const controller = new AbortController()
  const dialog = document.body.appendChild(h('dialog', { ariaLabel: title }))
  const close = () => {
    dialog.remove()
    controller.abort()
  }
  dialog.onclose = close
  const show = (content, ...actions) => {
    dialog.replaceChildren(h('div.stack', h('h2', title), content, h('div.row.end', actions)))
    if (dialog.isConnected && !dialog.open) dialog.showModal()
  }
  return { show, close, closed: controller.signal }
}

const LEADS = {
  DENIED: 'Your other devices said no.',
  NO_QUORUM: 'Too few of your devices are online.',
  PENDING: 'This will finish when all of your devices are online. Remove any that are lost.',
}

/** Runs a call that may wait on other devices, with a way to cancel it. Gives `{ value }`, or undefined if it failed. */
export async function attempt(title, call) {
  const dialog = openDialog(title)
  const waiting = () => dialog.show(h('p.muted', 'Waiting for your other devices…'), button('Cancel', dialog.close))
  const timer = setTimeout(waiting, 250)
  try {
    const value = await call({ signal: dialog.closed })
    dialog.close()
    return { value }
  } catch (error) {
    const lead = LEADS[error.code]
    dialog.show(
      [h('p.error', { role: 'alert' }, lead ?? error.message), lead && h('small', error.message)],
      button('Close', dialog.close),
    )
  } finally {
    clearTimeout(timer)
  }
}

export function confirm(title, content, action, kind = 'primary') {
  const dialog = openDialog(title)
  return new Promise((resolve) => {
    dialog.closed.onabort = () => resolve(false)
    dialog.show(
      content,
      button('Cancel', dialog.close),
      button(action, () => (resolve(true), dialog.close()), kind),
    )
  })
}

export function download(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }))
  h('a', { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

let released
addEventListener('pointerdown', (event) => {
  if (event.button !== 0) return
  released = new Promise((resolve) => {
    for (const type of ['pointerup', 'pointercancel'])
      addEventListener(type, () => setTimeout(resolve, 50), { once: true })
  })
})

/** A button that is redrawn while it is pressed loses its click, so drawing waits for this. */
export const whenReleased = () => released
