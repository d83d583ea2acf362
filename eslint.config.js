import js from '@eslint/js'
import { defineConfig, globalIgnores } from 'eslint/config'
import globals from 'globals'
import typescript from 'typescript-eslint'

export default defineConfig(
  globalIgnores(['**/dist', 'rust-core/target', 'ts/engine/generated', 'examples/notes/data']),
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: { ...globals.nodeBuiltin, ...globals.browser } },
    rules: { eqeqeq: ['error', 'always', { null: 'ignore' }] },
  },
  { files: ['examples/wallet/extension/*.js'], languageOptions: { globals: globals.webextensions } },
  {
    files: ['ts/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      // An async function with no await still turns a throw into a rejection, as callers expect.
      '@typescript-eslint/require-await': 'off',
      'no-restricted-syntax': [
        'error',
        { selector: 'ImportExpression', message: "An extension's service worker has no import()." },
        { selector: 'AwaitExpression:not(:function *)', message: 'The library has no top-level await.' },
      ],
    },
  },
  // The command runs only in Node, and loads what it needs late so that it starts quickly.
  { files: ['ts/cli/**/*.ts'], rules: { 'no-restricted-syntax': 'off' } },
)
