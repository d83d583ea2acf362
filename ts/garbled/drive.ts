import type { Group } from '../device/group.js'
import { deviceIdFromKey } from '../engine/device-id.js'
import type { Bindings, Run } from '../engine/generated/garbled/index.js'
import { yieldIfDue } from '../engine/yield.js'
import { QuorateError } from '../error.js'
import type { ComputeRequest, CredentialRequest } from '../policy/request.js'
import { NO_APPROVE } from '../quorum/prompt.js'
import type { Conversation } from './conversation.js'

/** What a run may need besides messages. */
export interface Host {
  /** Rejects unless the policy agrees. For a computation, `owners` has the party that gives each input. */
  approve?(owners: Uint8Array): Promise<void>
  store?(record: Uint8Array): Promise<void>
  onProgress?(fraction: number): void
}

type Question<Request extends ComputeRequest | CredentialRequest> = Pick<Request, 'id' | 'from' | 'operation' | 'items'>

export async function askPolicy(
  conversation: Conversation,
  question: Question<ComputeRequest> | Question<CredentialRequest>,
): Promise<void> {
  const { session } = conversation
  const fromName = session.group.members.find(({ id }) => id === question.from)?.name ?? ''
  const request = { ...question, group: session.group.id, fromName, context: {} }
  if (!(await conversation.during((signal) => session.decide({ ...request, signal })))) {
    const message = session.hasPolicy ? `The policy did not approve '${question.operation}'.` : NO_APPROVE
    throw new QuorateError('DENIED', message, { devices: [session.self] })
  }
}

/** Does what a run needs until it ends. The caller then takes its outcome, and frees it. */
export async function drive(
  { Need }: Bindings,
  run: Run,
  group: Group,
  conversation: Conversation,
  host: Host,
): Promise<void> {
  await conversation.admitParties()
  for (let answer: Uint8Array | undefined; ; await yieldIfDue()) {
    const need = run.resume(answer)
    answer?.fill(0)
    answer = undefined
    if (need === Need.Nothing) return
    if (need === Need.Send) await conversation.send(run.party(), run.takeBytes())
    else if (need === Need.Receive) answer = await conversation.receive(run.party())
    else if (need === Need.Pause) host.onProgress?.(run.fraction())
    else if (need === Need.Approve) await host.approve?.(run.takeBytes())
    else {
      const [bytes, label] = [run.takeBytes(), run.label()]
      try {
        if (need === Need.Store) await host.store?.(bytes)
        else if (need === Need.Seal)
          answer = await conversation.during((signal) => group.encrypt(bytes, { label, signal }))
        else
          answer = await conversation.during((signal) =>
            group.decrypt(bytes, { label, author: deviceIdFromKey(run.author()), signal }),
          )
      } finally {
        bytes.fill(0)
      }
    }
  }
}
