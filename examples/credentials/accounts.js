// The user database: a line of JSON for each account. Without the holders, it is of no use for guessing passwords.
import { randomBytes, scrypt } from 'node:crypto'
import { open } from 'node:fs/promises'
import { promisify } from 'node:util'

/** One AES block, so a login takes one garbled circuit. */
const HASH_BYTES = 16

const hashOf = (password, salt) => promisify(scrypt)(password.normalize(), salt, HASH_BYTES)

export async function openAccounts(path, key) {
  const file = await open(path, 'a+', 0o600)
  const text = await file.readFile('utf8')
  // A line that a crash cut short was never confirmed to its user.
  const whole = text.slice(0, text.lastIndexOf('\n') + 1)
  await file.truncate(Buffer.byteLength(whole))
  const records = whole.split('\n').slice(0, -1)
  const accounts = new Map(records.map((line) => JSON.parse(line)).map((account) => [account.user, account]))
  const nobody = { salt: randomBytes(16).toString('hex'), sealed: randomBytes(HASH_BYTES).toString('hex') }

  return {
    /** False if the name is taken. */
    async register(user, password) {
      const salt = randomBytes(16).toString('hex')
      const account = {
        user,
        salt,
        sealed: Buffer.from(await key.encrypt(await hashOf(password, salt))).toString('hex'),
      }
      if (accounts.has(user)) return false
      accounts.set(user, account)
      await file.appendFile(`${JSON.stringify(account)}\n`)
      await file.sync()
      return true
    },

    /** An unknown name takes as long as a wrong password. */
    async login(user, password) {
      const { salt, sealed } = accounts.get(user) ?? nobody
      return key.check(await hashOf(password, salt), Buffer.from(sealed, 'hex'))
    },

    close: () => file.close(),
  }
}
