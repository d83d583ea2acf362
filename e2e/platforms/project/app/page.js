'use client'
import { indexedDbStorage } from 'quorate'
import { useEffect } from 'react'

import { smoke } from '../src/smoke.js'

// Made while the server renders, too.
const storage = indexedDbStorage()

export default function Page() {
  useEffect(() => void smoke(new URLSearchParams(location.search).get('holder'), storage), [])
  return null
}
