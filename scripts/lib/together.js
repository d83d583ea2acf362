// `node together.js JSON` runs Node once for each list of arguments, all at the same time. The other scripts are
// synchronous, and this is how they use more than one core.
import { spawn } from 'node:child_process'

for (const args of JSON.parse(process.argv[2])) {
  spawn(process.execPath, args, { stdio: 'inherit' }).on('exit', (status) => {
    if (status !== 0) process.exitCode = status ?? 1
  })
}
