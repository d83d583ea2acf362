export const bytes = (text) => new TextEncoder().encode(text)

/** Opens the storage for the length of a call. */
export async function using(storage, call) {
  const store = await storage.open()
  try {
    return await call(store)
  } finally {
    await store.close()
  }
}

export function fill(storage, texts) {
  return using(storage, (store) =>
    Promise.all(Object.entries(texts).map(([name, text]) => store.set(name, bytes(text)))),
  )
}

export async function textsIn(store) {
  const texts = {}
  for (const name of await store.list()) texts[name] = new TextDecoder().decode(await store.get(name))
  return texts
}

export const contentsOf = (storage) => using(storage, textsIn)
