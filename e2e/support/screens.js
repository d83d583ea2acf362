import { join } from 'node:path'

import { expect } from '@playwright/test'

const SIZES = { phone: { width: 375, height: 720 }, desktop: { width: 1100, height: 720 } }

/** Checks that a screen fits its window. With QUORATE_SCREENSHOTS, saves it there at both sizes. */
export async function look(page, name) {
  expect(await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth)).toBe(0)
  const folder = process.env.QUORATE_SCREENSHOTS
  if (!folder) return
  const before = page.viewportSize()
  for (const [size, viewport] of Object.entries(SIZES)) {
    await page.setViewportSize(viewport)
    await page.screenshot({ path: join(folder, `${name}-${size}.png`), scale: 'css' })
  }
  await page.setViewportSize(before)
}
