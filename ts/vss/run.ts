// Takes one player through a whole run, over a channel.
import { abortable, asFunction, asInteger, asOptions } from '../input.js'
import { LONG_OPTIONS, MAX_COUNT } from './engine.js'
import { PlayerError } from './error.js'
import type { Kzg, LongOptions } from './kzg-types.js'
import { createPlayer, KEY_OPTIONS, SHARING_OPTIONS } from './player.js'
import type { Channel, CommitteeKey, Incoming, KeyOptions, Outgoing, Player, SharingOptions } from './types.js'

/** Makes a key that nobody ever holds. Every player calls this, with its own channel, which is closed afterwards. */
export function generateKey(kzg: Kzg, channel: Channel, options?: KeyOptions & LongOptions): Promise<CommitteeKey> {
  return play(kzg, channel, () => asOptions(options, 'options', [...KEY_OPTIONS, ...LONG_OPTIONS]))
}

/** Shares one dealer's key, so that the others can check their shares. Otherwise it is like {@link generateKey}. */
export function shareSecret(
  kzg: Kzg,
  channel: Channel,
  options: SharingOptions & KeyOptions & LongOptions,
): Promise<CommitteeKey> {
  return play(kzg, channel, () => {
    const settings = asOptions(options, 'options', [...SHARING_OPTIONS, ...KEY_OPTIONS, ...LONG_OPTIONS])
    return { ...settings, dealer: asInteger(settings.dealer, 'dealer', 1, MAX_COUNT) }
  })
}

async function play(
  kzg: Kzg,
  channel: Channel,
  readOptions: () => Partial<SharingOptions> & KeyOptions & LongOptions,
): Promise<CommitteeKey> {
  asFunction(asOptions(channel, 'channel').exchange, 'channel.exchange')
  let player: Player | undefined
  try {
    const { signal, onProgress, ...settings } = readOptions()
    if (onProgress !== undefined) asFunction(onProgress, 'onProgress')
    const { id, threshold, size, index, reliableBroadcast = false } = channel
    player = createPlayer(kzg, { id, threshold, size, index, reliableBroadcast, ...settings })
    const part = (start: number, end: number): LongOptions => ({
      signal,
      onProgress: (fraction) => onProgress?.(end - (1 - fraction) * (end - start)),
    })
    const exchange = (broadcast: Uint8Array, direct: Outgoing['direct'] = []): Promise<Incoming> =>
      abortable(channel.exchange({ broadcast, direct }, signal ? { signal } : {}), signal)

    const { broadcast, direct } = await player.deal(part(0, 0.25))
    const { broadcasts, direct: shares = [] } = await exchange(broadcast, direct)
    const complaints = await player.verify({ broadcasts, direct: shares }, part(0.25, 0.875))
    const answer = await player.answer((await exchange(complaints)).broadcasts, part(0.875, 0.9375))
    return await player.finish(answer && (await exchange(answer)).broadcasts, part(0.9375, 1))
  } catch (error) {
    const { devices } = channel
    if (!(error instanceof PlayerError) || !devices) throw error
    const named = error.players.map((index) => devices[index - 1])
    throw new PlayerError(error, error.players, named)
  } finally {
    player?.close()
    try {
      await channel.close?.()
    } catch {
      // The share, or the error that ended the run, must not be lost over this.
    }
  }
}
