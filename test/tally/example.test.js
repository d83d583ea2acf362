import { expect, it, onTestFinished, vi } from 'vitest'

it('raises the alarm in the example, and keeps the total back', async () => {
  const log = vi.spyOn(console, 'log').mockImplementation(() => undefined)
  const argv = vi.spyOn(process, 'argv', 'get').mockReturnValue(['node', 'main.js'])
  onTestFinished(() => [log, argv].forEach((spy) => spy.mockRestore()))
  await import('../../examples/tally/main.js')
  expect(log.mock.calls.flat()).toEqual([
    '16:00  within the rating',
    '18:00  ALARM: the street draws more than 12000 W',
    '20:00  within the rating',
    'Asking for the total itself: DENIED',
  ])
})
