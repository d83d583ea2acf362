const [COLUMNS, WIDTH, HEIGHT, HEADING] = [3, 340, 260, 34]
const [LEFT, RIGHT, TOP, BOTTOM] = [70, 14, 26, 62]
const COLOURS = ['#2b6cb0', '#dd8a2e']

function drawPanel({ letter, title, unit, lines }) {
  const points = Object.values(lines).flat()
  const decades = points.map(({ y }) => Math.log10(y))
  const [low, high] = [Math.floor(Math.min(...decades)), Math.ceil(Math.max(...decades))]
  const last = Math.max(...points.map(({ x }) => x))
  const across = (x) => Math.round(LEFT + ((WIDTH - LEFT - RIGHT) * (x - 1)) / (last - 1))
  const up = (decade) => Math.round(HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * (decade - low)) / (high - low))

  const parts = [`<text x="8" y="14" font-size="13">(${letter}) ${title}</text>`]
  for (let decade = low; decade <= high; decade++) {
    parts.push(
      `<path d="M${LEFT} ${up(decade)}H${WIDTH - RIGHT}" stroke="#ddd"/>`,
      `<text x="${LEFT - 6}" y="${up(decade) + 4}" text-anchor="end" fill="#666">${Number(`1e${decade}`)} ${unit}</text>`,
    )
  }
  for (let x = 1; x <= last; x++) {
    parts.push(`<text x="${across(x)}" y="${HEIGHT - BOTTOM + 15}" text-anchor="middle" fill="#666">${x}</text>`)
  }
  // A scheme's worst case is dashed, in the scheme's colour.
  const schemes = [...new Set(Object.keys(lines).map((name) => name.split(',')[0]))]
  for (const [name, line] of Object.entries(lines)) {
    const [scheme, isWorst] = [schemes.indexOf(name.split(',')[0]), name.includes(',')]
    const pen = `fill="none" stroke="${COLOURS[scheme]}" stroke-width="2"${isWorst ? ' stroke-dasharray="5 3"' : ''}`
    const [x, y] = [isWorst ? 170 : LEFT, HEIGHT - BOTTOM + 28 + 14 * scheme]
    parts.push(
      `<path d="M${line.map((point) => `${across(point.x)} ${up(Math.log10(point.y))}`).join('L')}" ${pen}/>`,
      `<path d="M${x} ${y}h18" ${pen}/><text x="${x + 22}" y="${y + 4}">${name}</text>`,
    )
  }
  return parts.join('\n')
}

/** An SVG of a grid of line charts. Each has up to two schemes, x from 1, and a logarithmic y. */
export function drawPanels(caption, panels) {
  const size = `${COLUMNS * WIDTH} ${HEADING + Math.ceil(panels.length / COLUMNS) * HEIGHT}`
  const place = (at) => `${(at % COLUMNS) * WIDTH} ${HEADING + Math.floor(at / COLUMNS) * HEIGHT}`
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${size}" font-family="sans-serif" font-size="11">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="8" y="20" font-size="15">${caption}</text>`,
    ...panels.map((panel, at) => `<g transform="translate(${place(at)})">\n${drawPanel(panel)}\n</g>`),
    '</svg>',
  ].join('\n')}\n`
}
