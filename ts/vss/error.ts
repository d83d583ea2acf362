import { QuorateError } from '../error.js'

/** The end of a run, through the players that it names. `devices` has their peer ids, where the channel knows them. */
export class PlayerError extends QuorateError {
  /** Their indexes. */
  readonly players: readonly number[]

  constructor({ code, message }: QuorateError, players: readonly number[], devices: readonly string[] = []) {
    super(code, message, { devices })
    this.players = players
  }
}
