export function duration(ms) {
  const [value, unit] = ms >= 1000 ? [ms / 1000, 's'] : ms >= 0.1 ? [ms, 'ms'] : [ms * 1000, 'µs']
  return `${value >= 100 ? Math.round(value) : value.toPrecision(3)} ${unit}`
}

/** Rounded down, so that a ratio never seems to meet a target that it misses. */
export function times(ratio) {
  return `${ratio >= 100 ? Math.floor(ratio) : (Math.floor(ratio * 10) / 10).toFixed(1)}x`
}

/** One line of the terminal's table. */
export function describe({ name, failure, text, goal, ms, peer, peerMs, ratio, target, met, blst }) {
  if (failure) return `${name.padEnd(46)} FAILED: ${failure}`
  const figures = text ?? `${duration(ms).padStart(9)}  ${times(ratio).padStart(5)} ${peer} (${duration(peerMs)})`
  const verdict = met !== false ? '' : `  SHORT of ${goal ?? `${target}x`}`
  return `${name.padEnd(46)} ${figures}${blst ? `, native blst ${duration(blst)}` : ''}${verdict}`
}
