import { spawnSync } from 'node:child_process'

/** Loopback, and a cable that leads nowhere. A browser offers WebRTC no address without a default route. */
const NETWORK = [
  'PATH=$PATH:/usr/sbin:/sbin',
  'ip link set lo up',
  'ip link add near type veth peer name far',
  'ip address add 10.0.0.1/24 dev near',
  'ip link set near addrgenmode none up',
  'ip link set far addrgenmode none up',
  'ip route add default via 10.0.0.2',
].join(' && ')

export const isIsolated = process.env.QUORATE_ISOLATED === '1'

/** Runs a program to its end, and returns its exit code. */
export function runIsolated(program, args) {
  const unshare = [...(process.getuid?.() === 0 ? [] : ['--map-root-user']), '--net', 'sh', '-c']
  if (spawnSync('unshare', [...unshare, NETWORK]).status !== 0) {
    console.error('No network namespace can be made here (it takes unshare and ip), so WebRTC is not tested.')
    return spawnSync(program, args, { stdio: 'inherit' }).status ?? 1
  }
  const options = { stdio: 'inherit', env: { ...process.env, QUORATE_ISOLATED: '1' } }
  return spawnSync('unshare', [...unshare, `${NETWORK} && exec "$0" "$@"`, program, ...args], options).status ?? 1
}
