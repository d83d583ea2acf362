//! Driving a change to its end. Nothing here is trusted by the other devices.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rand_core::Rng as _;

use super::certificate::Certificate;
use super::change::{Change, Motion};
use super::combine::Dealt;
use super::dealing::CheckedDealing;
use super::decree::Decree;
use super::message::{Body, Bundle};
use super::progress::{Need, Progress};
use super::proposal::{Plan, Proposal};
use super::state::{Job, Signing, State};
use super::turn::Turn;
use super::{Millis, Outcome, Output, backup};
use crate::identity::DeviceId;
use crate::keys::KeyShare;
use crate::{Code, Error, Result, ensure};

const FIRST_REPEAT: Millis = 1_000;
const SETTLING_PAUSE: Millis = 5_000;

impl Job {
    /// Whether others rely on it, so that it must go on when its caller stops waiting.
    pub fn must_go_on(&self, state: &State) -> bool {
        self.signing.is_some()
            || self.is_settling()
            || self
                .goal
                .removed()
                .iter()
                .any(|device| state.is_revoked(device))
    }

    pub fn is_settling(&self) -> bool {
        self.goal != self.motion.change
    }
}

impl Turn<'_> {
    pub fn propose(&mut self, change: Change, secrets: Vec<KeyShare>) -> Result<()> {
        ensure!(
            self.state.is_holder(&self.me),
            Denied,
            "Only a holder of the group can change it."
        );
        if let Some(job) = &self.state.job {
            if change == Change::Refresh && job.goal == Change::Refresh {
                self.memory.progress.sent.clear();
                return Ok(());
            }
            let may_replace =
                matches!(change, Change::Reshare { .. }) || job.motion.change == Change::Refresh;
            ensure!(
                may_replace || !job.must_go_on(&self.state),
                Denied,
                "Another change is pending. Let it finish, or replace it with reshare()."
            );
            self.end_job(false);
        }
        self.state.review(&change)?;
        let motion = self.motion_for(change.clone());
        let since = self.state.epoch.number();
        self.edit().job = Some(Job {
            goal: change,
            since,
            motion,
            keys: BTreeSet::new(),
            signing: None,
        });
        self.memory.progress = Progress {
            secrets: Arc::new(secrets),
            ..Progress::default()
        };
        Ok(())
    }

    fn motion_for(&mut self, change: Change) -> Motion {
        let mut nonce = [0; 16];
        self.rng.fill_bytes(&mut nonce);
        Motion {
            nonce,
            proposer: self.me,
            parent: self.state.epoch.hash(),
            change,
        }
    }

    pub fn give_up(&mut self) {
        if self
            .state
            .job
            .as_ref()
            .is_some_and(|job| !job.must_go_on(&self.state))
        {
            self.end_job(false);
        }
    }

    pub fn fail(&mut self, error: Error) {
        if self.state.job.as_ref().is_some_and(Job::is_settling) {
            self.abandon_attempt();
            self.memory.progress = Progress {
                paused_until: self.now + SETTLING_PAUSE,
                ..Progress::default()
            };
        } else {
            self.end_job(false);
            self.outputs.push(Output::Ended(Err(error)));
        }
    }

    fn end_job(&mut self, succeeded: bool) {
        let contacts = self.state.contacts();
        self.abandon_attempt();
        let Some(job) = self.edit().job.take() else {
            return;
        };
        let motion = job.motion.hash();
        self.outbox.push((
            contacts.into_iter().collect(),
            Body::Close { motion, succeeded },
        ));
        self.close(self.me, &motion, succeeded);
        self.edit().decrees.retain(|decree, support| {
            support.binds
                || !matches!(decree, Decree::Enrol(member) if job.goal.added().contains(member))
        });
        self.memory.progress = Progress::default();
    }

    /// A proposer's own signature leaves it only in the certificate. Without one, it can forget the share.
    pub fn abandon_attempt(&mut self) {
        let state = self.edit();
        if let Some(signing) = state.job.as_mut().and_then(|job| job.signing.take()) {
            state
                .pending
                .retain(|pending| pending.epoch.hash() != signing.epoch.hash());
        }
        let progress = &mut self.memory.progress;
        progress.plan = None;
        progress.dealings.clear();
        progress.sent.clear();
    }

    /// Takes the job's next step. Returns whether there may be another to take at once.
    pub fn advance_job(&mut self) -> bool {
        let state = self.state.clone();
        let Some(job) = &state.job else {
            return false;
        };
        match self.try_to_advance(&state, job) {
            Ok(is_moving) => is_moving,
            Err(error) => {
                self.fail(error);
                true
            }
        }
    }

    fn try_to_advance(&mut self, state: &State, job: &Job) -> Result<bool> {
        let is_met = self.is_met(job);
        // A higher sibling that this device has signed could still commit, and undo the change.
        let has_rival = state
            .pending
            .iter()
            .any(|pending| pending.epoch.head.parent != state.epoch.hash());
        let may_be_undone = has_rival
            && state.epoch.number() > job.since
            && job.goal != Change::Refresh
            && state.is_holder(&self.me);
        if is_met && !may_be_undone {
            self.succeed(job);
            return Ok(false);
        }
        if !state.is_holder(&self.me) {
            self.end_job(false);
            return Err(Code::Denied.because("This device is no longer a holder of the group."));
        }
        if job.motion.parent != state.epoch.hash() {
            self.start_over(if is_met {
                Change::Refresh
            } else {
                job.goal.clone()
            });
            return Ok(true);
        }
        if self.now < self.memory.progress.paused_until {
            return Ok(false);
        }
        self.memory.progress.paused_until = 0;
        if let Err(error) = state.review(&job.motion.change) {
            // This device has approved another's removal. Once that binds, the change can go on without it.
            let may_pass =
                error.code == Code::Denied && !error.devices.is_empty() && job.must_go_on(state);
            self.memory.progress.repeat_at = self.now + SETTLING_PAUSE;
            return if may_pass { Ok(false) } else { Err(error) };
        }
        let attempt = job.signing.as_ref().map(|signing| signing.epoch.charter());
        let attempt = attempt.or(self.memory.progress.plan.as_ref().map(|plan| &plan.charter));
        if attempt.is_some_and(|charter| {
            charter
                .members
                .iter()
                .any(|member| state.is_revoked(&member.id))
        }) {
            self.abandon_attempt();
            return Ok(true);
        }
        let has_stepped = match &job.signing {
            Some(signing) => self.commit(signing),
            None => self.gather(state, job)?,
        };
        Ok(has_stepped || self.send_requests(state, job))
    }

    fn is_met(&self, job: &Job) -> bool {
        let (state, epoch) = (&self.state, &self.state.epoch);
        let is_later = epoch.number() > job.since;
        match &job.goal {
            Change::Found(_) | Change::Refresh => is_later,
            Change::Reshare {
                add,
                remove,
                threshold,
            } => {
                let is_decreed = || {
                    job.goal.needs_no_shares(epoch, &state.present_charter())
                        && self
                            .memory
                            .progress
                            .awaited_newcomers(state, job)
                            .next()
                            .is_none()
                };
                add.iter().all(|new| {
                    state
                        .member(&new.id)
                        .is_some_and(|member| member.role == new.role)
                }) && remove
                    .iter()
                    .all(|device| state.is_removed(device) && epoch.index_of(device).is_none())
                    && threshold.is_none_or(|threshold| threshold == epoch.roster().threshold)
                    && (is_later || is_decreed())
            }
            Change::AddKey(_) | Change::RotateKey { .. } => {
                job.keys.iter().any(|key| epoch.key(key).is_some())
            }
            Change::SetRecovery(key) => is_later && epoch.charter().recovery == Some(*key),
            Change::Backup => {
                job.motion.parent == epoch.hash()
                    && self.memory.progress.backed_up.len() == epoch.holders().len()
            }
        }
    }

    fn succeed(&mut self, job: &Job) {
        let outcome = match job.goal {
            Change::AddKey(_) | Change::RotateKey { .. } => job
                .keys
                .iter()
                .find(|key| self.state.epoch.key(key).is_some())
                .map_or(Outcome::Changed, |key| Outcome::Key(*key)),
            Change::Backup => Outcome::Backup(backup::assemble(
                &self.state,
                &self.memory.progress.backed_up,
                self.rng,
            )),
            _ => Outcome::Changed,
        };
        self.end_job(true);
        self.outputs.push(Output::Ended(Ok(outcome)));
    }

    /// Another ceremony has committed. Approvals were for the epoch before, so they are asked again.
    fn start_over(&mut self, change: Change) {
        self.abandon_attempt();
        let motion = self.motion_for(change);
        if let Some(job) = &mut self.edit().job {
            job.motion = motion;
        }
        let secrets = self.memory.progress.secrets.clone();
        self.memory.progress = Progress {
            secrets,
            ..Progress::default()
        };
    }

    fn gather(&mut self, state: &State, job: &Job) -> Result<bool> {
        let (change, progress) = (&job.motion.change, &self.memory.progress);
        let needed = match change {
            Change::Found(_) | Change::Backup => state.epoch.holders().len(),
            _ => state.epoch.threshold(),
        };
        let willing = || {
            state
                .holders()
                .filter(|holder| !progress.excluded.contains_key(holder))
        };
        if willing().count() < needed || progress.excluded.contains_key(&self.me) {
            return Err(shortfall(&progress.excluded));
        }
        let supplied = change
            .new_keys()
            .iter()
            .filter(|key| key.supplied.is_some())
            .count();
        ensure!(
            supplied <= progress.secrets.len(),
            Stale,
            "The key to import was lost in a restart. Make the call again."
        );
        if *change == Change::Backup
            || change.needs_no_shares(&state.epoch, &state.present_charter())
        {
            return Ok(false);
        }
        match progress.plan.clone() {
            None if willing()
                .filter(|holder| progress.approved.contains(holder))
                .count()
                >= needed
                && progress.awaited_newcomers(state, job).next().is_none() =>
            {
                self.memory.progress.plan = Some(Arc::new(self.make_plan(job)?));
                Ok(true)
            }
            Some(plan)
                if progress.dealings.len() >= needed
                    && progress.dealings.contains_key(&self.me) =>
            {
                let dealings = progress.dealings.values().cloned().collect();
                self.begin_signing(&plan, dealings)?;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    fn make_plan(&self, job: &Job) -> Result<Plan> {
        let state = &self.state;
        let next = state.review(&job.motion.change)?;
        let key_of = |holder: &DeviceId| {
            let joining = self.memory.progress.accepted.get(holder).cloned().flatten();
            let announced = || {
                Some(
                    state.certificate()?.assents[state.epoch.index_of(holder)? as usize - 1]
                        .clone(),
                )
            };
            let missing = || {
                Code::InvalidMessage
                    .because("A new holder gave no dealing key.")
                    .naming(*holder)
            };
            joining.or_else(announced).ok_or_else(missing)
        };
        let evidence = state.evidence.clone().filter(|_| state.epoch.number() > 0);
        let reached = evidence
            .as_ref()
            .map_or(state.epoch.number(), |evidence| evidence.head.number);
        let proposal = Proposal {
            motion: job.motion.clone(),
            number: reached.saturating_add(1),
            evidence,
            decrees: state.provable_decrees().cloned().collect(),
            dealing_keys: next
                .roster()
                .holders
                .iter()
                .map(key_of)
                .collect::<Result<_>>()?,
        };
        Plan::new(proposal, &state.epoch, state.certificate())
    }

    fn begin_signing(&mut self, plan: &Plan, dealings: Vec<Arc<CheckedDealing>>) -> Result<()> {
        let dealt = Dealt::new(plan, dealings.iter().map(Arc::as_ref).collect())?;
        let epoch = Arc::new(dealt.epoch()?);
        let dealings = dealings
            .iter()
            .map(|checked| checked.dealing.clone())
            .collect();
        let bundle = Arc::new(Bundle {
            proposal: plan.proposal.clone(),
            dealings,
        });
        self.note_evidence(bundle.evidence_for(&plan.head));
        let carried = self.state.epoch.keys().len();
        if let Some(job) = &mut self.edit().job {
            job.keys
                .extend(epoch.keys()[carried..].iter().map(|key| key.id));
            job.signing = Some(Signing {
                bundle,
                epoch,
                assents: BTreeMap::new(),
            });
        }
        Ok(())
    }

    /// Rule 3: only when every new holder has signed.
    fn commit(&mut self, signing: &Signing) -> bool {
        let epoch = &signing.epoch;
        let assents = epoch
            .holders()
            .iter()
            .map(|holder| signing.assents.get(holder).cloned());
        let Some(assents) = assents.collect() else {
            return false;
        };
        let certificate = Certificate {
            evidence: signing.bundle.evidence_for(&epoch.head),
            contents: epoch.contents,
            assents,
        };
        let (me, number) = (self.me, self.state.epoch.number());
        self.adopt(epoch.clone(), vec![Arc::new(certificate)]);
        if epoch.index_of(&me).is_none() {
            // It has just erased its share, and nobody else has the certificate yet.
            self.edit().untold.extend(epoch.holders());
        }
        self.outbox.push((
            self.state.contacts().into_iter().collect(),
            Body::Update(self.state.update_since(number)),
        ));
        true
    }

    /// Asks this device first, since its answer can change what to ask of the others.
    fn send_requests(&mut self, state: &State, job: &Job) -> bool {
        let progress = &mut self.memory.progress;
        if self.now >= progress.repeat_at {
            progress.sent.retain(|device, _| *device == self.me);
            progress.repeat_at = self.now + (FIRST_REPEAT << progress.repeats.min(5));
            progress.repeats += 1;
        }
        let mut unsent = progress.needs(state, job);
        unsent.retain(|device, need| progress.sent.get(device) != Some(need));
        let is_own_turn = unsent.contains_key(&self.me);
        unsent.retain(|device, _| !is_own_turn || *device == self.me);
        progress.sent.extend(&unsent);

        let plan = progress.plan.clone();
        for need in unsent.values().copied().collect::<BTreeSet<_>>() {
            let body = match (need, &plan, &job.signing) {
                (Need::Acceptance, ..) => Body::Offer(job.motion.clone(), state.update_since(0)),
                (Need::Approval, ..) => Body::Ask(job.motion.clone()),
                (Need::Dealing, Some(plan), _) => Body::Deal(plan.proposal.clone()),
                (Need::Signature, _, Some(signing)) => Body::Sign(signing.bundle.clone()),
                _ => continue,
            };
            match is_own_turn {
                true => self.to_self.push_back(body),
                false => self.outbox.push((
                    unsent
                        .iter()
                        .filter(|(_, n)| **n == need)
                        .map(|(device, _)| *device)
                        .collect(),
                    body,
                )),
            }
        }
        is_own_turn
    }
}

/// Too few holders are left to agree. Names them all, with the gravest reason.
fn shortfall(excluded: &BTreeMap<DeviceId, Error>) -> Error {
    let gravest = excluded
        .values()
        .max_by_key(|error| error.code == Code::InvalidMessage);
    let Some(gravest) = gravest else {
        return Code::NoQuorum.because("Too few holders are left that have not been revoked.");
    };
    let mut error = gravest.clone();
    let alike = excluded
        .values()
        .filter(|other| other.message == gravest.message);
    error.devices = alike
        .flat_map(|other| &other.devices)
        .copied()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    error
}
