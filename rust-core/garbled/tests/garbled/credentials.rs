use std::cell::Cell;
use std::rc::Rc;

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use quorate_garbled::circuit::Value;
use quorate_garbled::credentials::{Backup, Key, Origin, Prepared, Request, create};
use quorate_garbled::protocol::Role::{Evaluator, FirstGarbler, SecondGarbler};
use quorate_garbled::protocol::{Kind, Machine, Parties, Role};
use quorate_garbled::{Code, Result, Rng};

use crate::stage::{Actor, Ending, PARTIES, Stage, device, digest, failure, rng, success};

const KEY: [u8; 16] = *b"sixteen byte key";
const BLOCK: [u8; 16] = *b"a password's sum";

fn expected() -> Value {
    let mut block = BLOCK.into();
    aes::Aes128::new(&KEY.into()).encrypt_block(&mut block);
    block.to_vec().into()
}

type Served = [Ending<Option<Rc<Key>>>; 2];

/// Three devices' keys and disks.
#[derive(Default)]
struct Service {
    keys: [Option<Rc<Key>>; 3],
    records: [Vec<u8>; 3],
    seed: Cell<u64>,
}

impl Service {
    fn imported() -> Self {
        Self::made(
            &mut Stage::honest(),
            Origin::Import {
                name: "logins".into(),
                key: KEY.to_vec().into(),
            },
        )
        .unwrap()
    }

    fn made(stage: &mut Stage, origin: Origin) -> Result<Self> {
        let mut service = Self::default();
        let (client, holders) = service.play(stage, create(stage.parties, origin, service.rng()));
        let client = client.expect("the client should have ended")?;
        let [first, second] = holders.map(success);
        service.keys = [first, second, Some(client)];
        Ok(service)
    }

    fn rng(&self) -> Rng {
        rng(self.seed.replace(self.seed.get() + 1))
    }

    fn client(&self) -> &Rc<Key> {
        self.keys[2].as_ref().unwrap()
    }

    fn serve(&self, parties: &Parties, role: Role, request: &[u8]) -> Actor<Option<Rc<Key>>> {
        let (key, me, from) = (
            self.keys[role as usize].clone(),
            parties.device(role),
            parties.device(Evaluator),
        );
        Actor::new(
            role,
            Request::from_message(request)
                .and_then(|request| request.serve(key, me, from, self.rng())),
        )
    }

    fn play<T: 'static>(
        &mut self,
        stage: &mut Stage,
        client: Result<Machine<T>>,
    ) -> (Ending<T>, Served) {
        let mut client = Actor::new(Evaluator, client);
        stage.advance(&mut client);
        let mut holders = Role::GARBLERS.map(|role| {
            let request = stage.take(Evaluator, role).unwrap();
            self.serve(&stage.parties, role, &request)
        });
        while holders.iter_mut().any(|holder| stage.advance(holder)) || stage.advance(&mut client) {
        }
        for (record, stored) in self.records.iter_mut().zip(&stage.records) {
            record.clone_from(stored.as_ref().unwrap_or(&record.clone()));
        }
        (client.ending, holders.map(|holder| holder.ending))
    }

    fn stage(&self) -> Stage<'static> {
        let mut stage = Stage::honest();
        stage.parties = self.client().backup.description.parties;
        stage
    }

    fn prepare(&mut self) -> Prepared {
        success(self.play(&mut self.stage(), Ok(self.client().prepare())).0)
    }

    fn spend(&mut self, stage: &mut Stage, circuit: Prepared) -> (Ending<Value>, Served) {
        self.play(
            stage,
            self.client().encrypt(vec![circuit], &BLOCK, self.rng()),
        )
    }

    fn encrypt(&mut self) -> Ending<Value> {
        let circuit = self.prepare();
        self.spend(&mut self.stage(), circuit).0
    }

    fn refresh(&mut self, stage: &mut Stage) -> Ending<()> {
        self.play(stage, Ok(self.client().refresh(self.rng()))).0
    }

    fn restart(&mut self, role: Role) {
        self.keys[role as usize] =
            Some(Key::from_record(&self.records[role as usize], PARTIES.device(role)).unwrap());
    }

    /// A holder's newest share is the end of its record.
    fn share(&self, role: Role) -> u128 {
        u128::from_be_bytes(*self.records[role as usize].last_chunk().unwrap())
    }

    fn restored(&self, parties: [u8; 3], pair: u8) -> (Result<Self>, Vec<(Role, String)>) {
        let backup = Backup::from_bytes(&self.client().backup.to_bytes())
            .unwrap()
            .into();
        let mut stage = Stage::honest();
        stage.parties = Parties(parties.map(device));
        (
            Self::made(&mut stage, Origin::Restore { backup, pair }),
            stage.unsealed,
        )
    }
}

#[test]
fn an_imported_key_is_split_and_never_sent_whole() {
    let mut stage = Stage::honest();
    let origin = Origin::Import {
        name: "logins".into(),
        key: KEY.to_vec().into(),
    };
    let mut service = Service::made(&mut stage, origin).unwrap();
    assert_eq!(
        (service.share(FirstGarbler) ^ service.share(SecondGarbler)).to_be_bytes(),
        KEY
    );
    let seen = stage
        .log
        .iter()
        .map(|message| &message.bytes)
        .chain(&service.records);
    assert!(
        !seen
            .flat_map(|bytes| bytes.windows(16))
            .any(|window| window == KEY)
    );
    assert_eq!(success(service.encrypt()), expected());
}

#[test]
fn a_generated_key_is_the_xor_of_the_shares() {
    let origin = Origin::Generate {
        name: "logins".into(),
        key_bits: 128,
    };
    let mut service = Service::made(&mut Stage::honest(), origin).unwrap();
    let key = (service.share(FirstGarbler) ^ service.share(SecondGarbler)).to_be_bytes();
    let mut block = BLOCK.into();
    aes::Aes128::new(&key.into()).encrypt_block(&mut block);
    assert_eq!(success(service.encrypt())[..], block[..]);
}

#[test]
fn a_circuit_is_opened_once_even_across_a_crash() {
    let mut service = Service::imported();
    let circuit = service.prepare();
    let disk_before = service.records.clone();
    let mut stage = Stage::honest();
    assert_eq!(success(service.spend(&mut stage, circuit).0), expected());

    // A client that asks again with another share would get both labels of a wire.
    let mut again = stage.log[0].bytes.clone();
    *again.last_mut().unwrap() ^= 1;
    for crashed in [false, true] {
        if crashed {
            service.records.clone_from(&disk_before);
            service.restart(FirstGarbler);
        }
        let (mut stage, mut holder) = (
            Stage::honest(),
            service.serve(&PARTIES, FirstGarbler, &again),
        );
        stage.advance(&mut holder);
        assert_eq!(failure(&holder.ending).code, Code::Stale);
        assert!(stage.log.is_empty());
    }
}

#[test]
fn one_request_cannot_name_a_circuit_twice() {
    let mut service = Service::imported();
    let circuits = vec![service.prepare(), service.prepare()];
    let mut stage = Stage::meddling(|message| {
        // The request ends with two items of 48 bytes, each of which starts with an id.
        let end = message.bytes.len();
        message.bytes.copy_within(end - 96..end - 64, end - 48);
        true
    });
    let (_, holders) = service.play(
        &mut stage,
        service.client().encrypt(circuits, &[0; 32], service.rng()),
    );
    assert!(
        holders
            .iter()
            .all(|holder| failure(holder).code == Code::Stale)
    );
    assert!(stage.log.iter().all(|message| message.from == Evaluator));
}

#[test]
fn a_changed_key_share_is_caught() {
    for cheat in Role::GARBLERS {
        let mut service = Service::imported();
        *service.records[cheat as usize].last_mut().unwrap() ^= 1;
        service.restart(cheat);
        assert!(
            failure(&service.encrypt())
                .message
                .contains("changed share")
        );
        let before = service.records.clone();
        assert!(
            failure(&service.refresh(&mut Stage::honest()))
                .message
                .contains("changed share")
        );
        assert_eq!(service.records, before);
    }
}

#[test]
fn decoding_and_openings_are_sent_only_online() {
    let kinds = |stage: &Stage| -> Vec<u8> {
        let to_client = stage
            .log
            .iter()
            .filter(|message| message.from == FirstGarbler && message.to == Evaluator);
        let mut kinds: Vec<u8> = to_client.map(|message| message.bytes[1]).collect();
        kinds.dedup();
        kinds
    };
    let mut service = Service::imported();
    let (mut offline, mut online) = (Stage::honest(), Stage::honest());
    let circuit = success(service.play(&mut offline, Ok(service.client().prepare())).0);
    assert_eq!(success(service.spend(&mut online, circuit).0), expected());
    assert_eq!(
        kinds(&offline),
        [Kind::Commitments, Kind::Tables, Kind::Stored].map(|kind| kind as u8)
    );
    assert_eq!(
        kinds(&online),
        [Kind::Openings, Kind::Decoding].map(|kind| kind as u8)
    );
}

#[test]
fn a_holder_cannot_flip_a_ciphertext_bit_in_the_decoding() {
    let mut service = Service::imported();
    let circuit = service.prepare();
    let mut stage = Stage::meddling(|message| {
        *message.bytes.last_mut().unwrap() ^= u8::from(message.is(SecondGarbler, Kind::Decoding));
        true
    });
    assert!(
        failure(&service.spend(&mut stage, circuit).0)
            .message
            .contains("garblers disagree")
    );
}

#[test]
fn a_refresh_keeps_the_key_and_drops_old_shares_and_circuits() {
    let mut service = Service::imported();
    let (old_share, old_record, circuit) = (
        service.share(FirstGarbler),
        service.records[0].clone(),
        service.prepare(),
    );
    success(service.refresh(&mut Stage::honest()));
    assert!(
        !service.records[0]
            .windows(16)
            .any(|window| window == old_share.to_be_bytes())
    );
    assert_eq!(
        failure(&service.spend(&mut Stage::honest(), circuit).1[0]).code,
        Code::Stale
    );
    assert_eq!(success(service.encrypt()), expected());

    service.records[0] = old_record;
    service.restart(FirstGarbler);
    let (_, holders) = service.play(&mut Stage::honest(), Ok(service.client().prepare()));
    assert!(failure(&holders[1]).message.contains("different refreshes"));
}

#[test]
fn the_key_survives_any_two_crashes_in_refreshes() {
    let crashes = Role::GARBLERS.map(|role| [(role, 0), (role, 1)]).concat();
    for pair in crashes
        .iter()
        .flat_map(|&first| crashes.iter().map(move |&second| [first, second]))
    {
        let mut service = Service::imported();
        for crash in pair {
            let mut stage = Stage::honest();
            stage.crash = Some(crash);
            assert!(service.refresh(&mut stage).is_none());
            service.restart(crash.0);
        }
        assert_eq!(success(service.encrypt()), expected());
    }
}

#[test]
fn every_pair_of_a_backup_restores_and_no_author_sees_its_other_half() {
    let service = Service::imported();
    let authors = [[1, 2], [1, 3], [2, 3]];
    for parties in [[4, 2, 3], [2, 4, 3], [3, 1, 2], [1, 2, 4], [4, 5, 6]] {
        for pair in 0..Backup::PAIRS {
            let (restored, unsealed) = service.restored(parties, pair);
            assert_eq!(success(restored.unwrap().encrypt()), expected());
            assert!(unsealed.len() == 2 && unsealed[0].0 != unsealed[1].0);
            for (reader, label) in unsealed {
                let other_half = usize::from(label.ends_with("/0"));
                assert_ne!(
                    parties[reader as usize],
                    authors[usize::from(pair)][other_half]
                );
            }
        }
    }
}

#[test]
fn a_cheat_cannot_spoil_the_whole_backup() {
    for (cheat, good_pair) in [(FirstGarbler, 2), (SecondGarbler, 1), (Evaluator, 0)] {
        let mut stage = Stage::honest();
        stage.bad_sealer = Some(cheat);
        let origin = Origin::Import {
            name: "logins".into(),
            key: KEY.to_vec().into(),
        };
        let service = Service::made(&mut stage, origin).unwrap();
        for pair in 0..Backup::PAIRS {
            match service.restored([4, 5, 6], pair).0 {
                Ok(mut restored) => {
                    assert_eq!((pair, success(restored.encrypt())), (good_pair, expected()))
                }
                Err(error) => assert!(pair != good_pair && error.code == Code::InvalidCiphertext),
            }
        }
    }
}

#[test]
fn only_the_keys_client_is_answered() {
    let mut service = Service::imported();
    for stranger in [2, 4] {
        let mut stage = Stage::honest();
        stage.parties.0[2] = device(stranger);
        let (_, holders) = service.play(&mut stage, Ok(service.client().prepare()));
        assert!(
            holders
                .iter()
                .all(|holder| failure(holder).code == Code::Denied)
        );
    }
}

#[test]
fn damaged_records_and_backups_are_errors() {
    let service = Service::imported();
    let (record, backup) = (&service.records[0], service.client().backup.to_bytes());
    assert!((0..record.len()).all(|end| Key::from_record(&record[..end], device(1)).is_err()));
    assert!((0..backup.len()).all(|end| Backup::from_bytes(&backup[..end]).is_err()));
    let later = |bytes: &[u8]| [&bytes[..4], &[2], &bytes[5..]].concat();
    assert_eq!(
        Key::from_record(&later(record), device(1))
            .err()
            .unwrap()
            .code,
        Code::UnsupportedVersion
    );
    assert_eq!(
        Backup::from_bytes(&later(&backup)).unwrap_err().code,
        Code::UnsupportedVersion
    );
}

/// If this fails, devices on two releases no longer understand each other, or their own disks.
#[test]
fn the_bytes_of_version_1_do_not_change() {
    let mut stage = Stage::honest();
    let origin = Origin::Generate {
        name: "logins".into(),
        key_bits: 256,
    };
    let mut service = Service::made(&mut stage, origin).unwrap();
    success(service.refresh(&mut stage));
    let circuit = success(service.play(&mut stage, Ok(service.client().prepare())).0);
    success(service.spend(&mut stage, circuit).0);
    let messages = stage.log.iter().map(|message| &message.bytes);
    assert_eq!(
        digest(messages.chain(&service.records)),
        "87557321bf42716bd15f586b57ca0af1"
    );
}
