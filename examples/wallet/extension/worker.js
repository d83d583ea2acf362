// The service worker, which holds the wallet's share. The browser may stop it at any moment.
import { hex } from '@scure/base'
import { Device, indexedDbStorage, QuorateError } from 'quorate'

const MAX_MESSAGE_LENGTH = 4096

// A service worker has no top-level await. With no `approve`, it refuses whatever other devices ask. It needs no
// `relays`, since it only calls others, at the relay that its invitation named.
const opening = Device.open({ name: 'wallet', storage: indexedDbStorage() })
/** One prompt at a time for each site, so that none can flood the phone. */
const busyOrigins = new Set()

async function walletGroup() {
  const [group] = (await opening).groups
  if (group === undefined) throw new Error('The wallet is not paired yet. Click its icon.')
  return group
}

async function signingKey(group) {
  const { key = 'default' } = await chrome.storage.local.get('key')
  return group.keys().some(({ scheme, name }) => scheme === 'bls' && name === key) ? key : 'default'
}

/** What any page may ask. The origin comes from the browser, never from the page. */
const forPages = {
  async sign({ id, message }, origin) {
    if (typeof message !== 'string' || message.length > MAX_MESSAGE_LENGTH) {
      throw new Error(`The message must be text of at most ${MAX_MESSAGE_LENGTH} characters.`)
    }
    if (busyOrigins.has(origin)) throw new Error('This site already has a request waiting.')
    busyOrigins.add(origin)
    try {
      const group = await walletGroup()
      const key = await signingKey(group)
      // The same requestId after a restart picks up the prompt that the phone already shows.
      const signature = await group.sign(message, { key, requestId: id, context: { origin } })
      return { signature: hex.encode(signature), publicKey: hex.encode(group.publicKey({ key })) }
    } catch (cause) {
      if (!(cause instanceof QuorateError)) throw cause
      // Quorate's sentences name the user's devices, which is none of a page's business.
      throw new Error(cause.code === 'DENIED' ? 'The request was refused.' : 'The wallet could not sign.', { cause })
    } finally {
      busyOrigins.delete(origin)
    }
  },
}

/** What only the wallet's own page may ask. */
const forOwner = {
  async status() {
    const [group] = (await opening).groups
    if (group === undefined) return undefined
    const [{ members, threshold }, inUse] = [await group.status(), await signingKey(group)]
    const keys = group.keys().filter(({ scheme, current }) => scheme === 'bls' && current)
    return {
      members,
      threshold,
      inUse,
      keys: keys.map(({ name, publicKey }) => ({ name, publicKey: hex.encode(publicKey) })),
    }
  },
  async join({ link }) {
    const { inviter, shortCode } = await (await opening).join(link.slice(link.indexOf('#') + 1))
    return { inviter: inviter.name, shortCode }
  },
  async import({ name, keystore, password }) {
    await (await walletGroup()).importKey({ name, keystore, password })
    await chrome.storage.local.set({ key: name })
  },
  choose: ({ name }) => chrome.storage.local.set({ key: name }),
}

// Listeners are added at once, or the event that started the worker would be lost.
chrome.action.onClicked.addListener(() => chrome.runtime.openOptionsPage())
chrome.runtime.onMessage.addListener((request, { origin }, reply) => {
  const handlers = origin === location.origin ? forOwner : forPages
  if (!Object.hasOwn(handlers, request.type)) return false
  handlers[request.type](request, origin).then(
    (result) => reply({ result }),
    (error) => reply({ error: error.message }),
  )
  return true
})
