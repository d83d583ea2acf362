/** Authenticated, encrypted messages between devices, which are named by their ids. */
export interface Link {
  /** Sends in order. A message to a device that is not connected is dropped. */
  send(device: string, topic: string, bytes: Uint8Array): void
  /**
   * Receives a topic from known devices: paired ones, and those that {@link Link.keep} names.
   * One device's next message waits until the handler's promise settles, so never wait on a person in it.
   */
  handle(topic: string, handler: (from: string, bytes: Uint8Array) => void | Promise<void>): void
  /** Called for each new stream to a device, also one that replaces another. Returns a function that stops it. */
  onConnect(listener: (device: string) => void): () => void
  onDisconnect(listener: (device: string) => void): () => void
  isConnected(device: string): boolean
  /** Dials a kept device now, if it is not connected, however long the wait between dials has grown. */
  reach(device: string): void
  /** Whether this device joined an invitation of that one. */
  isInviter(device: string): boolean
  /** The name that a device gave when it paired with this one. */
  pairedName(device: string): string | undefined
  /**
   * Declares the devices of one group, replacing its earlier list. They are admitted, dialled and
   * redialled, and told each other's addresses. An empty list forgets the group.
   */
  keep(group: string, devices: readonly string[]): void
}
