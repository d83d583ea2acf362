const element = (id) => document.getElementById(id)
let shown

async function ask(type, fields) {
  const { result, error } = await chrome.runtime.sendMessage({ type, ...fields })
  if (error !== undefined) throw new Error(error)
  return result
}

function keyRow({ name, publicKey }, inUse) {
  const row = element('key').content.cloneNode(true)
  row.querySelector('strong').textContent = name
  row.querySelector('small').textContent = `0x${publicKey}`
  row.querySelector('button').onclick = () => ask('choose', { name }).then(refresh)
  row.querySelector(name === inUse ? 'button' : '.badge').remove()
  return row
}

async function refresh() {
  const status = await ask('status')
  element('failure').textContent = ''
  element('unpaired').hidden = Boolean(status)
  element('paired').hidden = !status
  if (!status || shown === JSON.stringify(status)) return
  shown = JSON.stringify(status)
  const names = status.members.map(({ name, reachable }) => (reachable ? name : `${name} (offline)`))
  element('summary').textContent = `A signature takes ${status.threshold} of ${names.sort().join(', ')}.`
  element('keys').replaceChildren(...status.keys.map((key) => keyRow(key, status.inUse)))
}

/** `act` gets the form's fields, and gives the sentence to show. */
function onSubmit(form, waiting, act) {
  const [output, button] = [form.querySelector('[role=status]'), form.querySelector('button')]
  const say = (textContent, className) => Object.assign(output, { textContent, className })
  form.onsubmit = async (event) => {
    event.preventDefault()
    button.disabled = true
    say(waiting, 'muted')
    try {
      say(await act(Object.fromEntries(new FormData(form))), '')
      form.reset()
    } catch (error) {
      say(error.message, 'error')
    }
    button.disabled = false
  }
}

onSubmit(element('join'), 'Joining…', async ({ link }) => {
  const { inviter, shortCode } = await ask('join', { link })
  Object.assign(element('short-code'), { hidden: false, textContent: shortCode.replace(/^.../, '$& ') })
  return `Check that ${inviter} shows this code, and go on there.`
})

onSubmit(
  element('import'),
  'Opening the keystore. Another device will ask you to approve.',
  async ({ name, keystore, password }) => {
    await ask('import', { name, keystore: await keystore.text(), password })
    return 'Imported. The file is still a whole copy of the key, so destroy it once you have a backup.'
  },
)

const poll = () => refresh().catch(({ message }) => (element('failure').textContent = message))
setInterval(poll, 1000)
poll()
