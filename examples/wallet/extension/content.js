// Carries a page's request to the worker. It outlives the worker, so it is what remembers the request.
const MAX_RESTARTS = 20

async function sign(message) {
  const request = { type: 'sign', id: crypto.randomUUID(), message }
  for (let restarts = 0; restarts < MAX_RESTARTS; restarts++) {
    try {
      return await chrome.runtime.sendMessage(request)
    } catch {
      // The worker was stopped. Asking again starts it.
      await new Promise((resolve) => setTimeout(resolve, 500))
    }
  }
  return { error: 'The wallet is not running.' }
}

addEventListener('message', async ({ source, data, ports: [port] }) => {
  if (source === window && data?.type === 'quorate-wallet/sign') port?.postMessage(await sign(data.message))
})
