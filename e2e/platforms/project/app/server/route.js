import { memoryStorage } from 'quorate'

import { smoke } from '../../src/smoke.js'

export async function GET(request) {
  await smoke(new URL(request.url).searchParams.get('holder'), memoryStorage())
  return new Response()
}
