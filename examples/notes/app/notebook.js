// The notes and files, which are only ever stored or sent as ciphertext.
//
// An entry never changes: an edit is a new entry, and the old one's ciphertext becomes empty. So devices agree by
// sending each other whatever is missing, and two edits made apart both survive.
import { base64 } from '@scure/base'
import { openDB } from 'idb'

/** `group.send` carries up to 16 MiB. */
const MAX_BYTES = 15 * 1024 * 1024
const DELETED = new Uint8Array()

export class Notebook extends EventTarget {
  #device
  #group
  #database
  #otherTabs
  /** `{ id, label, time }` for each entry that is not deleted, newest first. */
  entries = []

  constructor(device, group) {
    super()
    this.#device = device
    this.#group = group
    this.#database = openDB(`notes/${group.id}`, 1, { upgrade: (database) => database.createObjectStore('entries') })
    this.#otherTabs = new BroadcastChannel(`notes/${group.id}`)
    this.#otherTabs.onmessage = () => this.#reload()
    // What is lost on the way is asked for again at the next meeting.
    group.addEventListener('message', ({ detail }) => this.#receive(detail).catch(console.warn))
    for (const [source, event] of [
      [device, 'network'],
      [group, 'change'],
    ])
      source.addEventListener(event, () => this.#greet())
    this.#reload().then(() => this.#greet())
  }

  /** The label is public, and is what another device's person is asked about. */
  async save(label, data, { replacing, signal }) {
    if (data.length > MAX_BYTES) throw new Error('A note or file can have at most 15 MB.')
    const id = `${Date.now()}-${crypto.randomUUID()}`
    await this.#store(id, await this.#group.encrypt(data, { label, associatedData: id, signal }))
    if (replacing) await this.delete(replacing)
    this.#greet()
  }

  async open({ id, label }, { signal }) {
    const sealed = await (await this.#database).get('entries', id)
    return this.#group.decrypt(sealed, { label, associatedData: id, signal })
  }

  async delete({ id }) {
    await this.#store(id, DELETED)
    this.#greet()
  }

  async export() {
    return (await this.#all()).map(([id, sealed]) => [id, base64.encode(sealed)])
  }

  async import(entries) {
    for (const [id, sealed] of entries) await this.#store(id, base64.decode(sealed))
    this.#greet()
  }

  async #all() {
    const { store } = (await this.#database).transaction('entries')
    const [ids, values] = await Promise.all([store.getAllKeys(), store.getAll()])
    return ids.map((id, at) => [id, values[at]])
  }

  async #store(id, sealed) {
    const { store, done } = (await this.#database).transaction('entries', 'readwrite')
    if (sealed.length === 0 || (await store.getKey(id)) === undefined) await store.put(sealed, id)
    await done
    this.#otherTabs.postMessage('changed')
    await this.#reload()
  }

  async #reload() {
    const describe = async ([id, sealed]) => ({
      id,
      label: (await this.#group.inspect(sealed)).label,
      time: parseInt(id),
    })
    const results = await Promise.allSettled(
      (await this.#all()).filter(([, sealed]) => sealed.length > 0).map(describe),
    )
    this.entries = results.flatMap(({ value }) => value ?? []).sort((a, b) => b.time - a.time)
    this.dispatchEvent(new Event('change'))
  }

  /** Tells each connected member what this device has. */
  async #greet() {
    const have = JSON.stringify((await this.#all()).map(([id, sealed]) => [id, sealed.length > 0]))
    for (const { device } of this.#device.connections) this.#group.send(device, 'have', have).catch(() => {})
  }

  async #receive({ from, topic, data }) {
    const [kind, id] = topic.split('/')
    const database = await this.#database
    if (kind === 'entry') return this.#store(id, data)
    if (kind === 'want') return this.#group.send(from, `entry/${id}`, await database.get('entries', id))
    if (kind !== 'have') return
    const [ours, theirs] = [new Map(await this.#all()), new Map(JSON.parse(new TextDecoder().decode(data)))]
    for (const [id, sealed] of ours) {
      if (!theirs.has(id) || (theirs.get(id) && sealed.length === 0))
        await this.#group.send(from, `entry/${id}`, sealed)
    }
    for (const [id, isLive] of theirs) {
      if (!ours.has(id) || (!isLive && ours.get(id).length > 0)) await this.#group.send(from, `want/${id}`, '')
    }
  }
}
