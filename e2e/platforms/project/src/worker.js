import { indexedDbStorage } from 'quorate'

import { smoke } from './smoke.js'

onmessage = ({ data: holder }) => smoke(holder, indexedDbStorage())
