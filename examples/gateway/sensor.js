// Stands in for a sensor: prints a reading each second, as JSON Lines.
//   node sensor.js | quorate log append boiler-live --time time
process.stdout.on('error', () => process.exit())

setInterval(() => {
  const flowCelsius = Number((61 + 4 * Math.sin(Date.now() / 600_000)).toFixed(1))
  console.log(JSON.stringify({ time: new Date(), flowCelsius }))
}, 1000)
