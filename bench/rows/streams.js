// A file's worth of 64 KiB chunks. Each side copies its output to a buffer that stands for the disk, and drops it.
import { createTestGroup } from '../../dist/testing/index.js'
import { loadSodium } from '../lib/peers.js'
import { fillRandomly } from '../lib/random.js'
import { CHUNK_BYTES, cut, through } from '../lib/streams.js'

const PEER = 'libsodium secretstream'

/** Its pages are touched in advance, so that neither side pays for them. */
function disk(size) {
  const bytes = new Uint8Array(size + size / 1024).fill(1)
  return async (produce) => {
    let length = 0
    await produce((piece) => {
      bytes.set(piece, length)
      length += piece.length
    })
    return bytes.subarray(0, length)
  }
}

/** Without this, the garbage of the side that ran last is collected in the other's time. Only Node has a way. */
async function settle() {
  if (globalThis.process) (await import(new URL('../../dist/node/garbage.js', import.meta.url).href)).collect()
}

function isSame(these, those) {
  const [a, b] = [these, those].map(({ buffer, length }) => new Int32Array(buffer, 0, length / 4))
  for (let at = 0; at < a.length; at++) if (a[at] !== b[at]) return false
  return these.length === those.length
}

async function secretstream() {
  const sodium = await loadSodium()
  const constant = (name) => sodium[`crypto_secretstream_xchacha20poly1305_${name}`]
  const call = (name, ...args) => constant(name)(...args)
  const key = call('keygen')
  return {
    encrypt(bytes, write) {
      const { state, header } = call('init_push', key)
      write(header)
      for (const chunk of cut(bytes)) write(call('push', state, chunk, null, 0))
    },
    decrypt(bytes, write) {
      const state = call('init_pull', bytes.subarray(0, constant('HEADERBYTES')), key)
      const chunks = cut(bytes.subarray(constant('HEADERBYTES')), CHUNK_BYTES + constant('ABYTES'))
      for (const chunk of chunks) write(call('pull', state, chunk, null).message)
    },
  }
}

function streaming(operation, mebibytes) {
  return {
    name: `Stream ${operation}, a MiB of ${mebibytes}`,
    target: 2,
    items: mebibytes,
    // A full collection falls in some rounds, and would decide a median of three.
    leastRounds: Math.ceil(768 / mebibytes),
    async setup({ engine }) {
      const { members, close } = await createTestGroup({ threshold: 2, size: 2, device: { engine, workers: 0 } })
      const plaintext = new Uint8Array(mebibytes * 2 ** 20)
      const onDisk = ({ encrypt, decrypt }, [sealed, opened] = [disk(plaintext.length), disk(plaintext.length)]) => ({
        encrypt: () => sealed((write) => encrypt(plaintext, write)),
        decrypt: (bytes) => opened((write) => decrypt(bytes, write)),
      })
      const theirs = onDisk(await secretstream())
      const ours = onDisk({
        encrypt: (bytes, write) => through(members[0].encryptStream(), cut(bytes), write),
        decrypt: (bytes, write) => through(members[1].decryptStream(), cut(bytes), write),
      })
      const input = () => void fillRandomly(plaintext)
      if (operation === 'encrypt') {
        const check = async (_, sealed) => isSame(await ours.decrypt(sealed), plaintext)
        return { input, ours: ours.encrypt, peers: { [PEER]: theirs.encrypt }, check, settle, close }
      }
      return {
        input: async () => (input(), [await ours.encrypt(), await theirs.encrypt()]),
        ours: ([sealed]) => ours.decrypt(sealed),
        peers: { [PEER]: ([, sealed]) => theirs.decrypt(sealed) },
        check: (_, opened, peers) => isSame(opened, plaintext) && isSame(peers[PEER], plaintext),
        settle,
        close,
      }
    },
  }
}

export default [32, 256].flatMap((mebibytes) => [streaming('encrypt', mebibytes), streaming('decrypt', mebibytes)])
