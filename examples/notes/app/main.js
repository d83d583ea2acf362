import { Device, indexedDbStorage } from 'quorate'
import { webRtc } from 'quorate/webrtc'

import { activityScreen } from './activity.js'
import { askPerson } from './approval.js'
import { backupScreen } from './backup.js'
import { devicesScreen } from './devices.js'
import { Notebook } from './notebook.js'
import { notesScreen } from './notes.js'
import { join } from './pairing.js'
import { forgetConfirmed, nameScreen, page, setupScreen } from './setup.js'
import { button, h, whenReleased } from './ui.js'

const SCREENS = { Notes: notesScreen, Devices: devicesScreen, Backup: backupScreen, Activity: activityScreen }

const notebooks = new Map()
let device
let screen = 'Notes'
let wasRemoved = false
let renders = 0

const show = (view) => document.getElementById('app').replaceChildren(view)

function notebookOf(group) {
  if (!notebooks.has(group.id)) {
    notebooks.set(group.id, new Notebook(device, group))
    notebooks.get(group.id).addEventListener('change', render)
    group.addEventListener('change', render)
    group.addEventListener('removed', () => render((wasRemoved = true)))
    forgetConfirmed()
  }
  return notebooks.get(group.id)
}

async function view() {
  const [group] = device.groups
  if (group === undefined && wasRemoved) {
    const again = button('Start again', () => location.reload(), 'primary')
    return page('This device was removed', 'It can no longer open your notes. Your other devices still can.', again)
  }
  if (group === undefined) return setupScreen(device, notebookOf, render)
  const [notebook, status] = [notebookOf(group), await group.status()]
  const online = `${status.members.filter(({ reachable }) => reachable).length} of ${status.members.length} online`
  const tab = (name) => h('button', { ariaCurrent: name === screen, onclick: () => render((screen = name)) }, name)
  return h(
    'div.shell',
    h(
      'header',
      h('span.brand', 'Quorate'),
      status.hasQuorum ? h('span.badge', `Quorum · ${online}`) : h('span.badge.warn', `No quorum · ${online}`),
    ),
    h('nav', Object.keys(SCREENS).map(tab)),
    h('main.stack', await SCREENS[screen]({ device, group, notebook, status })),
  )
}

async function render() {
  const turn = ++renders
  const latest = await view().catch(failurePage)
  await whenReleased()
  if (turn === renders) show(latest)
}

function failurePage(error) {
  return page(
    'This cannot go on',
    error.message,
    button('Try again', () => location.reload(), 'primary'),
  )
}

function joinFromLink() {
  const link = location.hash
  history.replaceState(null, '', location.pathname)
  // Joining lets the inviter add this device to a group, so a stray link must not reach one that has notes.
  if (link.length > 1 && device.groups.length === 0) join(device, link)
}

/** The demo's server passes WebSockets on to the relay, so the relay is wherever this page came from. */
async function relayAddress() {
  const { hostname, port, protocol } = location
  const [id, isSecure] = [await (await fetch('relay-id')).text(), protocol === 'https:']
  const host = /^[\d.]+$/.test(hostname) ? `/ip4/${hostname}` : `/dns/${hostname}`
  return `${host}/tcp/${port || (isSecure ? 443 : 80)}${isSecure ? '/tls' : ''}/ws/p2p/${id}`
}

async function start() {
  const name = localStorage.getItem('name') ?? (await new Promise((resolve) => show(nameScreen(resolve))))
  device = await Device.open({
    name,
    storage: indexedDbStorage(),
    relays: [await relayAddress()],
    direct: webRtc(),
    approve: (request) => askPerson(request).finally(() => setTimeout(render)),
  })
  localStorage.setItem('name', name)
  device.addEventListener('group', render)
  device.addEventListener('network', render)
  addEventListener('hashchange', joinFromLink)
  await render()
  joinFromLink()
}

start().catch((error) => show(failurePage(error)))
