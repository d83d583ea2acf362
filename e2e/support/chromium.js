import { findProgram } from '../../bench/lib/runtimes.js'

export const launchOptions = {
  executablePath: findProgram('chromium'),
  args: [
    '--disable-gpu',
    '--disable-quic',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.*',
  ],
}
