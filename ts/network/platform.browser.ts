export const defaultListen: readonly string[] = []

export function platformTransports(): never[] {
  return []
}
