// Opens backups and ciphertexts from docs/formats.md and docs/ceremony.md alone, with none of the library's code.
import { createDecipheriv } from 'node:crypto'

import { bls12_381 } from '@noble/curves/bls12-381.js'
import { ed25519, ristretto255, ristretto255_hasher } from '@noble/curves/ed25519.js'
import { bytesToNumberBE, bytesToNumberLE } from '@noble/curves/utils.js'
import { blake3 } from '@noble/hashes/blake3.js'
import { mnemonicToEntropy } from '@scure/bip39'
import { wordlist } from '@scure/bip39/wordlists/english.js'

const { G1, G2, fields } = bls12_381
const Ristretto = ristretto255.Point

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)))
const u32 = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer)
const xor = (bytes, mask) => Buffer.from(bytes.map((byte, at) => byte ^ mask[at]))
const fieldsOf = (list) => join(...list.flatMap((field) => [u32(Buffer.from(field).length), field]))
const H = (tag, list, dkLen = 32) => Buffer.from(blake3(fieldsOf([`quorate/${tag}`, ...list]), { dkLen }))

function check(isTrue, what) {
  if (!isTrue) throw new Error(`${what} is not as specified.`)
}

class Cursor {
  at = 0
  constructor(bytes) {
    this.bytes = Buffer.from(bytes)
  }
  take = (count) => this.bytes.subarray(this.at, (this.at += count))
  u8 = () => this.take(1)[0]
  u32 = () => this.take(4).readUInt32LE()
  list = (item) => Array.from({ length: this.u32() }, item)
  blob = () => this.take(this.u32())
  /** The bytes that `read` passes over. */
  span(read) {
    const start = this.at
    read()
    return this.bytes.subarray(start, this.at)
  }
}

function openBox(box, secret, tag, context) {
  const sender = box.subarray(0, 32)
  const points = [
    sender,
    Ristretto.BASE.multiply(secret).toBytes(),
    Ristretto.fromBytes(sender).multiply(secret).toBytes(),
  ]
  const decipher = createDecipheriv('chacha20-poly1305', H(tag, [...context, ...points]), Buffer.alloc(12), {
    authTagLength: 16,
  })
  decipher.setAuthTag(box.subarray(-16))
  return new Cursor(join(decipher.update(box.subarray(32, -16)), decipher.final()))
}

function parseEpoch(bytes) {
  const epoch = new Cursor(bytes)
  let threshold, holders
  const head = epoch.span(() => {
    epoch.take(16 + 8 + 32 + 32)
    threshold = epoch.u32()
    holders = epoch.list(() => epoch.take(32))
  })
  epoch.u32()
  epoch.list(() => [epoch.take(33), epoch.blob()])
  for (let sets = 0; sets < 2; sets++) epoch.list(() => epoch.take(32))
  epoch.take(32 * epoch.u8() + 1)
  const keyIds = epoch.list(() => {
    const [id] = [epoch.take(16), epoch.u8(), epoch.blob(), epoch.u8()]
    const pointBytes = [32, 48][epoch.u8()]
    epoch.list(() => epoch.take(pointBytes))
    return id.toString('hex')
  })
  return { threshold, holders, keyIds, hash: H('epoch', [head, H('epoch-contents', [bytes])]) }
}

/** Every key of a backup, as a number, by its id in hex. */
export function keysOf(backup, phrase) {
  check(
    Buffer.from(backup)
      .subarray(0, 15)
      .equals(join('quorate-backup', [1])),
    "A backup's start",
  )
  const secret = Ristretto.Fn.create(bytesToNumberLE(H('recovery', [mnemonicToEntropy(phrase, wordlist)], 64)))
  const contents = openBox(Buffer.from(backup).subarray(15), secret, 'backup', [[1]])
  const { threshold, holders, keyIds, hash } = parseEpoch(contents.blob())
  contents.list(() => contents.take(32))
  const shares = contents.list((_, at) => {
    const box = openBox(contents.blob(), secret, 'backup-shares', [hash, holders[at]])
    return box.list(() =>
      box.u8() === 0
        ? [Ristretto.Fn, bytesToNumberLE(box.take(64).subarray(0, 32))]
        : [fields.Fr, bytesToNumberBE(box.take(64).subarray(0, 32))],
    )
  })
  const indexes = Array.from({ length: threshold }, (_, at) => BigInt(at + 1))
  const interpolate = (key) => {
    const [field] = shares[0][key]
    const weight = (own) =>
      indexes.reduce(
        (product, other) => (other === own ? product : field.mul(product, field.div(other, field.sub(other, own)))),
        1n,
      )
    return indexes.reduce((sum, index, at) => field.add(sum, field.mul(weight(index), shares[at][key][1])), 0n)
  }
  return new Map(keyIds.map((id, at) => [id, interpolate(at)]))
}

function parseHeader(cursor, keys) {
  const header = {}
  const bytes = cursor.span(() => {
    check(cursor.take(4).equals(join('QRT', [1])), "A header's start")
    header.scheme = cursor.u8()
    header.key = keys.get(cursor.take(16).toString('hex'))
    header.author = cursor.take(32)
    cursor.take(32)
    Object.assign(header, { commitment: cursor.take(32), length: cursor.u32(), layout: cursor.u8() })
    if (header.layout === 1)
      Object.assign(header, { stream: cursor.take(32), previous: cursor.take(32), isLast: cursor.u8() === 1 })
    if (header.layout >= 2) Object.assign(header, { count: cursor.u32(), granularity: cursor.u32() })
    cursor.take({ 3: 88, 4: 16 }[header.layout] ?? 0)
    cursor.blob()
  })
  const h = H('header', [bytes])
  check(ed25519.verify(cursor.take(64), H('authorship', [h]), header.author), "The author's signature")
  return { ...header, h }
}

function readMessage(cursor, keys, associatedData) {
  const header = parseHeader(cursor, keys)
  const value = ristretto255_hasher.deriveToCurve(H('dise/base', [header.h], 64)).multiply(header.key)
  const secrets = H('dise/keys', [header.h, value.toBytes()], 64)
  const randomness = xor(cursor.take(32), secrets.subarray(32))
  const message = createDecipheriv('aes-256-ctr', secrets.subarray(0, 32), Buffer.alloc(16)).update(
    cursor.take(header.length),
  )
  const digest = H('dise/message', [u32(Buffer.from(associatedData).length), join(associatedData, message)])
  check(H('dise/commitment', [randomness, digest]).equals(header.commitment), 'The commitment')
  return { header, message }
}

export function openMessage(bytes, keys, associatedData) {
  return readMessage(new Cursor(bytes), keys, associatedData).message
}

export function openStream(bytes, keys, associatedData) {
  const [cursor, parts, zeros] = [new Cursor(bytes), [], Buffer.alloc(32)]
  while (!parts.at(-1)?.header.isLast) {
    const part = readMessage(cursor, keys, associatedData)
    check(
      part.header.stream.equals(parts[0]?.header.h ?? zeros) &&
        part.header.previous.equals(parts.at(-1)?.header.h ?? zeros),
      'The chain',
    )
    parts.push(part)
  }
  return join(...parts.map(({ message }) => message))
}

function parseBatch(bytes, keys) {
  const cursor = new Cursor(bytes)
  const header = parseHeader(cursor, keys)
  const leaves = Math.max(1, Math.ceil(header.count / header.granularity))
  const top = Math.ceil(Math.log2(leaves))
  const annex = Array.from({ length: leaves }, () => cursor.take({ 3: 16, 4: 96 + 48 * (top + 1) }[header.layout] ?? 0))
  const bounds = [0, ...Array.from({ length: header.count }, cursor.u32)]
  const table = Array.from({ length: top + 1 }, (_, height) => {
    if (height % 3 !== 0 && height !== top) return undefined
    const isWrapped = height === 0 || header.scheme === 2
    const entry = () => ({
      hash: cursor.take(32),
      ...(isWrapped && { wrapped: cursor.take(32), check: cursor.take(16) }),
    })
    return Array.from({ length: Math.ceil(leaves / 2 ** height) }, entry)
  })
  return { ...header, leaves, top, annex, bounds, table, payload: cursor.take(header.length) }
}

function padOf({ h, key, layout, annex }, position, firstLeaf, endLeaf) {
  const hashTo = (group, name, message) =>
    group.hashToCurve(message, { DST: `QUORATE-V1-${name}_XMD:SHA-256_SSWU_RO_` })
  const pairing = (p, q) => fields.Fp12.toBytes(bls12_381.pairing(p, q))
  if (layout === 4) {
    const z = hashTo(G1, 'HISE-BATCH-BLS12381G1', h).multiply(key)
    return H('hise/pad', [h, pairing(z, G2.Point.fromBytes(annex[firstLeaf].subarray(0, 96))), annex[firstLeaf]])
  }
  const place =
    layout === 3
      ? join(position, [1], annex[firstLeaf].subarray(0, 8), annex[endLeaf - 1].subarray(8))
      : join(position, [0])
  return H('batch/pad', [
    h,
    place,
    pairing(hashTo(G1, 'PLACE-BLS12381G1', join(h, place)), hashTo(G2, 'BATCH-BLS12381G2', h).multiply(key)),
  ])
}

/** The records of the leaves from `first` up to `end`, checked against the header's commitment. */
export function openLeaves(bytes, keys, first, end = Infinity) {
  const batch = parseBatch(bytes, keys)
  const { leaves, table, bounds, count, granularity } = batch
  const records = []

  function hashOf(height, index, inherited) {
    const [low, high] = [index * 2 ** height, Math.min(leaves, (index + 1) * 2 ** height)]
    const [start, stop] = [low * granularity, Math.min(count, high * granularity)]
    const [position, entry] = [u32(start, stop), table[height]?.[index]]
    if (entry && (high <= first || low >= end)) return entry.hash
    let seed = inherited
    if (!seed && entry?.wrapped && low >= first && high <= end)
      seed = xor(entry.wrapped, padOf(batch, position, low, high))
    if (seed && entry?.wrapped) check(H('batch/check', [seed, entry.wrapped], 16).equals(entry.check), 'A check')

    if (height === 0) {
      const own = bounds.slice(start, stop + 1)
      const sealed = batch.payload.subarray(own[0], own.at(-1))
      const plaintext = xor(sealed, H('batch/keystream', [seed, entry.hash], sealed.length + 1))
      records.push(...own.slice(1).map((bound, at) => plaintext.subarray(own[at] - own[0], bound - own[0])))
      return H('batch/leaf', [seed, position, u32(own.length, ...own), plaintext])
    }
    if (low + 2 ** (height - 1) >= leaves) return hashOf(height - 1, 2 * index, seed)
    return H('batch/node', [
      position,
      ...[0, 1].map((side) => hashOf(height - 1, 2 * index + side, seed && H('batch/seed', [seed, [side]]))),
    ])
  }

  check(hashOf(batch.top, 0).equals(batch.commitment), 'The root')
  return records
}

/** The entries of a log's batch, in the order of appending. */
export function openLogBatch(bytes, keys) {
  const entries = openLeaves(bytes, keys, 0).flatMap((record) => {
    const leaf = new Cursor(record)
    const [numbers, times, lengths] = [
      leaf.list(leaf.u32),
      leaf.list(() => leaf.take(8).readBigInt64LE()),
      leaf.list(leaf.u32),
      leaf.u32(),
    ]
    return numbers.map((number, at) => ({ number, time: Number(times[at]), record: leaf.take(lengths[at]) }))
  })
  return entries.sort((a, b) => a.number - b.number)
}
