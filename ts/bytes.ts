export const totalLength = (list: readonly Uint8Array[]): number => list.reduce((sum, { length }) => sum + length, 0)

/** Joins a list of any length. `concatBytes` takes its pieces as arguments, which overflow the stack. */
export function joinBytes(pieces: readonly Uint8Array[], into?: Uint8Array): Uint8Array {
  const joined = into ?? new Uint8Array(totalLength(pieces))
  let offset = 0
  for (const piece of pieces) {
    joined.set(piece, offset)
    offset += piece.length
  }
  return joined
}

/** libp2p hands over either an array or a list of them. */
export function piecesOf(data: Uint8Array | Iterable<Uint8Array>): Iterable<Uint8Array> {
  return ArrayBuffer.isView(data) ? [data] : data
}
