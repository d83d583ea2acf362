import { TypedEventEmitter } from '@libp2p/interface'

type CustomEvents<Details> = { [Type in keyof Details]: CustomEvent<Details[Type]> }

/** An `EventTarget` whose events carry a typed `detail`, as libp2p's do. */
export class Emitter<Details> extends TypedEventEmitter<CustomEvents<Details>> {
  /** @internal */
  emit<Type extends keyof Details & string>(type: Type, detail: Details[Type]): void {
    this.dispatchEvent(new CustomEvent(type, { detail }))
  }
}
