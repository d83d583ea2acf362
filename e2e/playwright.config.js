import { defineConfig } from '@playwright/test'

import { launchOptions } from './support/chromium.js'

export default defineConfig({
  testMatch: '*.spec.js',
  outputDir: '../node_modules/.cache/e2e',
  workers: 1,
  forbidOnly: true,
  reporter: 'list',
  // Tests wait for what they expect, never for a time, so these only end a run that has gone wrong.
  timeout: 180_000,
  expect: { timeout: 60_000 },
  use: { launchOptions, actionTimeout: 60_000 },
})
