import { fileStorage } from 'quorate/node'

import { smoke } from './smoke.js'

await smoke(process.argv[2], fileStorage('device'))
