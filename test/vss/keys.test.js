import { createBls } from 'quorate/bls'
import { createPlayer, generateKey, memoryChannels, reconstruct, shareSecret } from 'quorate/vss'
import { beforeAll, describe, expect, it } from 'vitest'

import { failure } from '../helpers/failure.js'
import { ceremonyKzg, cheating, expectWorkingKey, range, STRAY_POINT, toBytes, withBadShare } from './support.js'

const [threshold, size] = [3, 6]
const NOTHING = { broadcast: new Uint8Array(), direct: [] }

let kzg, bls
beforeAll(async () => ([kzg, bls] = [await ceremonyKzg(8), await createBls({ ids: 'roots' })]))

/** `cheats` has, by index, what changes that player's messages. */
function channels(cheats = {}, settings = {}) {
  const all = memoryChannels({ threshold, size }).map((channel) => ({ ...channel, ...settings }))
  return all.map((channel) => cheating(channel, cheats[channel.index] ?? (() => {})))
}

const generateAll = (all, options) => Promise.all(all.map((channel) => generateKey(kzg, channel, options)))
const errorsOf = async (runs) => (await Promise.allSettled(runs)).map(({ reason }) => reason)

describe.each(['amt', 'kzg'])('with %s proofs', (proofs) => {
  it.each(['G2', 'G1'])('a generated key signs in %s', async (signatureGroup) => {
    const keys = await generateAll(channels(), { proofs, signatureGroup })
    expect(keys[0]).toMatchObject({ disqualified: [], complaints: [], unconfirmed: [] })
    await expectWorkingKey(keys, signatureGroup)
  })

  it("a dealer's key is shared, and comes back", async () => {
    const secretKey = bls.randomSecretKey()
    const share = (channel) =>
      shareSecret(kzg, channel, { proofs, dealer: 2, secretKey: channel.index === 2 ? secretKey : undefined })
    const keys = await Promise.all(channels().map(share))
    expect(keys[0].publicKey).toEqual(bls.publicKey(secretKey))
    await expectWorkingKey(keys)
    const shares = keys.slice(2, 5).map((key) => key.share)
    expect(await reconstruct(kzg, { record: keys[0].record, shares })).toEqual({ secretKey, rejected: [] })
  })

  it('errors that cancel are named and mended, and the mended shares still have proofs', async () => {
    const spoil = (error) => (outgoing, round) => (round === 1 ? withBadShare(outgoing, 6, error) : outgoing)
    const keys = await generateAll(channels({ 1: spoil(5n), 2: spoil(-5n) }), { proofs })
    expect(keys[0].complaints).toEqual([1, 2].map((dealer) => ({ dealer, accusers: [6] })))
    await expectWorkingKey(keys)
    const all = { record: keys[0].record, shares: keys.map((key) => key.share) }
    expect((await reconstruct(kzg, all, { checkAll: true })).rejected).toEqual([])
  })

  it('reconstruction goes round bad shares, and names them', async () => {
    const keys = await generateAll(channels(), { proofs })
    const [{ record, publicKey }, shares] = [keys[0], keys.map((key) => key.share)]
    const noProofs = shares.map((share) => ({ ...share, proof: new Uint8Array() }))
    const { secretKey } = await reconstruct(kzg, { record, shares: noProofs })
    expect(bls.publicKey(secretKey)).toEqual(publicKey)

    shares[0] = { ...shares[0], secretKey: toBytes(1n) }
    shares[2] = { ...shares[2], secretKey: new Uint8Array(5000) }
    shares[3] = { ...shares[3], proof: STRAY_POINT }
    expect(await reconstruct(kzg, { record, shares })).toEqual({ secretKey, rejected: [1, 3, 4] })
    await expect(reconstruct(kzg, { record, shares: shares.slice(0, 5) })).rejects.toEqual(
      failure('NO_QUORUM', /1, 3, 4/),
    )
    await expect(reconstruct(kzg, { record, shares: shares.slice(4) })).rejects.toEqual(failure('NO_QUORUM'))
    await expect(reconstruct(kzg, { record: record.subarray(1), shares })).rejects.toEqual(failure('INVALID_INPUT'))
    await expect(reconstruct(await ceremonyKzg(4), { record, shares })).rejects.toEqual(
      failure('INVALID_INPUT', /other/),
    )
  })
})

describe('a dealer', () => {
  const badShare = (outgoing, round) => (round === 1 ? withBadShare(outgoing, 4) : outgoing)

  it('is left out for an unanswered complaint, or for a malformed or missing dealing', async () => {
    const keys = await generateAll(
      channels({
        1: (outgoing, round) => (round === 3 ? NOTHING : badShare(outgoing, round)),
        2: (outgoing, round) => (round === 1 ? { ...outgoing, broadcast: new Uint8Array(100_000) } : outgoing),
        3: (outgoing, round) => (round === 1 ? NOTHING : outgoing),
      }),
    )
    expect(keys[0].disqualified).toEqual([
      { index: 1, reason: 'no-answer' },
      { index: 2, reason: 'malformed-dealing' },
      { index: 3, reason: 'no-dealing' },
    ])
    await expectWorkingKey(keys)
  })

  it('stays in despite false complaints', async () => {
    const accuse = ({ broadcast }, round) =>
      round === 2
        ? { broadcast: Uint8Array.of(...broadcast.subarray(0, 34), 1, 0, 0, 0, 1, 0, 0, 0), direct: [] }
        : undefined
    const keys = await generateAll(channels({ 2: accuse, 3: accuse }))
    expect(keys[0]).toMatchObject({ disqualified: [], complaints: [{ dealer: 1, accusers: [2, 3] }] })
    await expectWorkingKey(keys)
  })

  it('ends the run with a bad share, and reveals nothing, where the broadcast is not reliable', async () => {
    const rounds = []
    const cheat = (outgoing, round) => rounds.push(round) && badShare(outgoing, round)
    const errors = await errorsOf(
      channels({ 2: cheat }, { reliableBroadcast: undefined }).map((c) => generateKey(kzg, c)),
    )
    for (const error of errors)
      expect(error).toMatchObject({ name: 'QuorateError', code: 'INVALID_MESSAGE', players: [2] })
    expect(rounds).toEqual([1, 2])
  })

  it('fails a sharing of its own with a malformed dealing', async () => {
    const cut = (outgoing) => ({ ...outgoing, broadcast: outgoing.broadcast.subarray(0, 50) })
    for (const error of await errorsOf(
      channels({ 5: cut }).map((channel) => shareSecret(kzg, channel, { dealer: 5 })),
    )) {
      expect(error).toEqual(failure('INVALID_MESSAGE', /malformed-dealing/))
      expect(error.players).toEqual([5])
    }
  })

  it('is left out if it never comes', async () => {
    const keys = await generateAll(memoryChannels({ threshold, size, timeout: 1000 }).slice(1))
    expect(keys[0]).toMatchObject({ disqualified: [{ index: 1, reason: 'no-dealing' }], unconfirmed: [1] })
  })
})

describe('a player', () => {
  const seat = { id: 'run', threshold: 2, size: 2, index: 1 }

  it('takes its steps in order, once each', async () => {
    const players = range(2, 1).map((index) => createPlayer(kzg, { ...seat, index }))
    await expect(players[0].answer([])).rejects.toEqual(failure('INVALID_INPUT', /next step is deal/))
    const dealt = await Promise.all(players.map((player) => player.deal()))
    await expect(players[0].deal()).rejects.toEqual(failure('INVALID_INPUT', /next step is verify/))

    const broadcasts = dealt.map(({ broadcast }) => broadcast)
    await expect(players[0].verify({ broadcasts: [...broadcasts, undefined] })).rejects.toEqual(
      failure('INVALID_INPUT'),
    )
    await expect(players[0].verify({ broadcasts: ['text'] })).rejects.toEqual(failure('INVALID_INPUT'))
    const verify = (player, at) => player.verify({ broadcasts, direct: dealt.map(({ direct }) => direct[at]) })
    const complaints = await Promise.all(players.map(verify))
    for (const player of players) expect(await player.answer(complaints)).toBeUndefined()
    await expectWorkingKey(await Promise.all(players.map((player) => player.finish())))
    players[0].close()
    await expect(players[0].deal()).rejects.toEqual(failure('CLOSED'))
  })

  it('can repeat a step that was aborted, and takes one at a time', async () => {
    const [player, controller] = [createPlayer(kzg, { ...seat, threshold: 8, size: 1000 }), new AbortController()]
    const aborted = player.deal({ signal: controller.signal, onProgress: () => controller.abort() })
    await expect(aborted).rejects.toEqual(failure('ABORTED'))
    const again = player.deal()
    await expect(player.deal()).rejects.toEqual(failure('INVALID_INPUT', /busy/))
    expect((await again).direct).toHaveLength(1000)
    player.close()
  })

  it('refuses dealings from another run', async () => {
    const [ours, theirs] = [createPlayer(kzg, seat), createPlayer(kzg, { ...seat, index: 2, id: 'other' })]
    const dealt = [await ours.deal(), await theirs.deal()]
    const incoming = {
      broadcasts: dealt.map(({ broadcast }) => broadcast),
      direct: dealt.map(({ direct }) => direct[0]),
    }
    await expect(ours.verify(incoming)).rejects.toMatchObject({ code: 'NO_QUORUM', players: [2] })
  })

  it('keeps its share if the channel fails to close', async () => {
    await expectWorkingKey(await generateAll(channels({}, { close: () => Promise.reject(new Error('Gone.')) })))
  })

  it('reports progress over a whole run', async () => {
    const fractions = []
    const onProgress = (fraction) => fractions.push(fraction)
    await Promise.all(channels().map((channel) => generateKey(kzg, channel, channel.index === 1 ? { onProgress } : {})))
    expect(fractions).toEqual([...fractions.slice(0, -1).toSorted((a, b) => a - b), 1])
  })

  it.each([
    [{ threshold: 3 }, 'INVALID_INPUT'],
    [{ threshold: 1 }, 'INVALID_INPUT'],
    [{ threshold: 9, size: 9 }, 'LIMIT_EXCEEDED'],
    [{ size: 65537 }, 'LIMIT_EXCEEDED'],
    [{ index: 0 }, 'INVALID_INPUT'],
    [{ id: '' }, 'INVALID_INPUT'],
    [{ proofs: 'feldman' }, 'INVALID_INPUT'],
    [{ reliableBroadcast: 'no' }, 'INVALID_INPUT'],
    [{ secretKey: toBytes(1n) }, 'INVALID_INPUT'],
    [{ dealer: 1, secretKey: toBytes(0n) }, 'INVALID_INPUT'],
  ])('is not made with %j', (change, code) => {
    expect(() => createPlayer(kzg, { ...seat, ...change })).toThrow(failure(code))
  })
})
