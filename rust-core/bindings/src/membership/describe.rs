//! The machine's state and outputs as plain objects. ts/membership/core.ts declares their shapes.

use quorate_curve::G1;
use quorate_threshold::Error;
use quorate_threshold::encoding::{Point, encode};
use quorate_threshold::identity::DeviceId;
use quorate_threshold::keys::{Key, KeyGroup, Scheme};
use quorate_threshold::membership::{
    Backup, Change, Charter, Epoch, Member, Membership, Need, NewKey, Outcome, Output,
    PendingChange, Prompt, Standing, recovery_fingerprint,
};
use wasm_bindgen::prelude::*;

use crate::Thrown;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = Object)]
    type Record;

    #[wasm_bindgen(constructor, js_class = Object)]
    fn new() -> Record;

    #[wasm_bindgen(method, indexing_setter)]
    fn set(this: &Record, field: &str, value: JsValue);

    #[wasm_bindgen(js_namespace = host, js_name = deviceId)]
    fn device_id(key: &[u8]) -> JsValue;
}

macro_rules! record {
    ($($field:literal: $value:expr),+ $(,)?) => {{
        let record = Record::new();
        $(record.set($field, JsValue::from($value));)+
        JsValue::from(record)
    }};
}

pub fn hex(id: &[u8; 16]) -> String {
    format!("{:032x}", u128::from_be_bytes(*id))
}

pub fn list<T>(items: impl IntoIterator<Item = T>, describe: impl FnMut(T) -> JsValue) -> JsValue {
    items.into_iter().map(describe).collect::<Vec<_>>().into()
}

pub fn device(id: DeviceId) -> JsValue {
    device_id(&id.0)
}

pub fn devices(ids: impl IntoIterator<Item = DeviceId>) -> JsValue {
    list(ids, device)
}

fn error(error: Error) -> JsValue {
    Thrown::from(error).into()
}

fn member(member: &Member) -> JsValue {
    record! { "id": device(member.id), "name": &member.name, "role": member.role.name() }
}

fn key(epoch: &Epoch, key: &Key) -> JsValue {
    record! {
        "id": hex(&key.id.0),
        "scheme": key.scheme.name(),
        "name": &key.name,
        "current": epoch.current_key(key.scheme, &key.name).is_some_and(|current| current.id == key.id),
        "imported": key.imported,
        "publicKey": key.public_key().map(|point| encode(&Point(point))),
    }
}

fn new_key(key: &NewKey) -> JsValue {
    let supplied = key.supplied.as_ref().filter(|_| key.scheme == Scheme::Bls);
    let public_key = supplied.and_then(|commitment| G1::commitment_in(commitment).ok());
    record! {
        "scheme": key.scheme.name(),
        "name": &key.name,
        "publicKey": public_key.map(|commitment| encode(&Point(commitment.at(0)))),
    }
}

fn recovery(charter: &Charter) -> Option<String> {
    charter.recovery.map(|key| hex(&recovery_fingerprint(&key)))
}

fn terms(charter: &Charter) -> JsValue {
    record! {
        "threshold": charter.threshold,
        "members": list(&charter.members, member),
        "recovery": recovery(charter),
        "restored": charter.restored,
    }
}

fn operation(change: &Change) -> &'static str {
    match change {
        Change::Found(_) => "create",
        Change::Refresh => "refresh",
        Change::Reshare { .. } => "reshare",
        Change::AddKey(key) if key.imported => "import",
        Change::AddKey(_) => "create-key",
        Change::RotateKey { .. } => "rotate-key",
        Change::SetRecovery(_) => "set-recovery",
        Change::Backup => "backup",
    }
}

fn prompt(prompt: &Prompt) -> JsValue {
    let change = &prompt.motion.change;
    record! {
        "type": "prompt",
        "id": prompt.id.to_vec(),
        "from": device(prompt.motion.proposer),
        "operation": if prompt.is_offer { "join" } else { operation(change) },
        "add": list(change.added(), member),
        "remove": devices(change.removed().iter().copied()),
        "keys": list(&change.new_keys(), new_key),
        "next": terms(&prompt.next),
    }
}

pub fn output(membership: &Membership, output: Output) -> JsValue {
    let epoch = membership.epoch();
    match output {
        Output::Send { to, bytes } => record! { "type": "send", "to": devices(to), "bytes": bytes },
        Output::Prompt(asked) => prompt(&asked),
        Output::Withdraw(id) => record! { "type": "withdraw", "id": id.to_vec() },
        Output::Ended(Ok(Outcome::Changed)) => record! { "type": "done" },
        Output::Ended(Ok(Outcome::Key(id))) => {
            record! { "type": "done", "key": epoch.key(&id).map(|made| key(epoch, made)) }
        }
        Output::Ended(Ok(Outcome::Backup(file))) => record! { "type": "done", "backup": file },
        Output::Ended(Err(cause)) => record! { "type": "failed", "error": error(cause) },
    }
}

pub fn snapshot(membership: &Membership) -> JsValue {
    let epoch = membership.epoch();
    let uncovered = membership
        .lasting_keys()
        .filter(|key| !membership.is_backed_up(&key.id));
    record! {
        "id": hex(&epoch.group_id().0),
        "standing": match membership.standing() {
            Standing::Candidate => "candidate",
            Standing::Member => "member",
            Standing::Removed => "removed",
        },
        "epoch": epoch.number() as f64,
        "threshold": epoch.threshold(),
        "members": list(membership.members(), member),
        "revoked": list(membership.revocations(), |(revoked, binds)| {
            record! { "id": device(revoked.id), "name": &revoked.name, "everywhere": binds }
        }),
        "keys": list(membership.lasting_keys(), |each| key(epoch, each)),
        "recovery": recovery(epoch.charter()),
        "restored": epoch.charter().restored,
        "notBackedUp": list(uncovered, |key| hex(&key.id.0).into()),
        "contacts": devices(membership.contacts()),
        "sponsor": membership.sponsor().map(device),
        "isReliedOn": membership.is_relied_on(),
        "holdsOnlyCertificate": membership.holds_only_certificate(),
    }
}

fn pending(pending: PendingChange<'_>) -> JsValue {
    let need = |need| match need {
        Need::Acceptance => "acceptance",
        Need::Approval => "approval",
        Need::Dealing => "dealing",
        Need::Signature => "signature",
    };
    record! {
        "proposer": device(pending.proposer),
        "operation": pending.change.map(operation),
        "isRefresh": pending.is_refresh,
        "next": terms(&pending.next),
        "waitingFor": list(&pending.waiting_for, |(id, needed)| {
            record! { "id": device(*id), "need": need(*needed), "isDeciding": pending.deciding.contains(id) }
        }),
        "mustGoOn": pending.must_go_on,
    }
}

pub fn activity(membership: &Membership) -> JsValue {
    record! {
        "pending": membership.pending_change().map(pending),
        "lagging": devices(membership.lagging()),
        "faults": list(membership.faults().cloned(), error),
    }
}

pub fn backup(membership: &Membership, backup: &Backup) -> JsValue {
    let present = membership.epoch();
    let is_covered = |own: &&Key| {
        let saved = backup.epoch.key(&own.id);
        saved.is_some_and(|saved| saved.commitment.constant() == own.commitment.constant())
    };
    record! {
        "epoch": backup.epoch.number() as f64,
        "keys": list(membership.lasting_keys().filter(is_covered), |each| key(present, each)),
        "missingKeys": list(membership.lasting_keys().filter(|own| !is_covered(own)), |each| key(present, each)),
        "badHolders": devices(backup.bad_holders.iter().copied()),
    }
}
