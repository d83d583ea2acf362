const [WIDTH, LEFT, RIGHT, TOP, ROW] = [900, 310, 190, 62, 24]

const escape = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)

/** An SVG of each row's ratio to its peer, on a logarithmic axis, with its target as a tick. */
export function drawChart(bars) {
  const least = Math.min(1, ...bars.map(({ ratio }) => ratio))
  const most = Math.max(8, ...bars.flatMap(({ ratio, target }) => [ratio, target]))
  const x = (ratio) => Math.round(LEFT + ((WIDTH - LEFT - RIGHT) * Math.log(ratio / least)) / Math.log(most / least))
  const bottom = TOP + bars.length * ROW

  const grid = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
    .filter((ratio) => ratio <= most)
    .flatMap((ratio) => [
      `<path d="M${x(ratio)} ${TOP - 4}V${bottom}" stroke="#ddd"/>`,
      `<text x="${x(ratio)}" y="${TOP - 10}" text-anchor="middle" fill="#666">${ratio}x</text>`,
    ])
  const rows = bars.flatMap(({ name, peer, ratio, target }, at) => {
    const y = TOP + at * ROW
    const colour = ratio >= target ? '#2b6cb0' : '#dd8a2e'
    return [
      `<text x="${LEFT - 10}" y="${y + 16}" text-anchor="end">${escape(name)}</text>`,
      `<path d="M${x(1)} ${y + 12}H${x(ratio)}" stroke="${colour}" stroke-width="14"/>`,
      `<path d="M${x(target)} ${y + 2}v20" stroke="#111" stroke-width="2"/>`,
      `<text x="${x(Math.max(ratio, target)) + 8}" y="${y + 16}">${ratio}x <tspan fill="#666">${escape(peer)}</tspan></text>`,
    ]
  })
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 12}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    '<text x="12" y="24" font-size="15">Speed against the peer, on Node with the FMA build and one thread. Ticks are targets, and orange falls short.</text>',
    ...grid,
    ...rows,
    '</svg>',
  ].join('\n')}\n`
}
