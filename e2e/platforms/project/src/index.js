import { indexedDbStorage } from 'quorate'

import { smoke } from './smoke.js'

const query = new URLSearchParams(location.search)
if (query.has('worker'))
  new Worker(new URL('./worker.js', import.meta.url), { type: 'module' }).postMessage(query.get('holder'))
else smoke(query.get('holder'), indexedDbStorage())
