/** A list of callbacks for one kind of happening inside the library. */
export class Listeners<T = void> {
  readonly #listeners = new Set<(value: T) => void>()

  /** Returns a function that removes the listener. */
  add(listener: (value: T) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  emit(value: T): void {
    for (const listener of [...this.#listeners]) if (this.#listeners.has(listener)) listener(value)
  }
}
