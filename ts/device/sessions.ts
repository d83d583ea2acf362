// How an optional system comes to serve every group, without the app's asking and without being in its bundle.
import { Listeners } from '../listeners.js'
import type { Session } from './session.js'

const open = new Set<Session>()
const arrivals = new Listeners<Session>()

/** @internal */
export function announce(session: Session): Session {
  open.add(session)
  session.onClose(() => open.delete(session))
  arrivals.emit(session)
  return session
}

/** @internal Calls `serve` for each group of each open device, now and from now on. */
export function forEverySession(serve: (session: Session) => void): void {
  open.forEach(serve)
  arrivals.add(serve)
}
