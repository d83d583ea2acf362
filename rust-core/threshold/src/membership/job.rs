//! The life of a change on its proposer: from the call, across rivals and restarts, to its end.

use std::sync::Arc;

use rand_core::Rng as _;

use super::change::{Change, Motion};
use super::decree::Decree;
use super::message::Body;
use super::progress::Progress;
use super::state::{Job, State};
use super::turn::Turn;
use super::{Millis, Outcome, Output, backup};
use crate::keys::KeyShare;
use crate::sorted::SortedSet;
use crate::{Code, Error, Result, ensure};

const SETTLING_PAUSE: Millis = 5_000;
/// Holders bury a rival in share order, this far apart, so that one refresh is usually enough.
const BURIAL_STAGGER: Millis = 1_000;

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
                let progress = &mut self.memory.progress;
                if std::mem::take(&mut progress.is_unbidden) {
                    progress.paused_until = 0;
                }
                progress.sent.clear();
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
            keys: SortedSet::new(),
            signing: None,
        });
        self.memory.progress = Progress {
            secrets: Arc::new(secrets),
            ..Progress::default()
        };
        Ok(())
    }

    /// Starts the refresh that passes a harmful rival, once for each epoch. The epoch's proposer may be
    /// the one who is keeping the rival back. Returns whether it did.
    pub fn bury_rival(&mut self) -> bool {
        let epoch = self.state.epoch.clone();
        let Some(index) = epoch.index_of(&self.me) else {
            return false;
        };
        let is_due = self.state.job.is_none()
            && self.memory.tried_burial_in != Some(epoch.hash())
            && self.state.has_harmful_rival();
        if !is_due || self.propose(Change::Refresh, Vec::new()).is_err() {
            return false;
        }
        self.memory.tried_burial_in = Some(epoch.hash());
        self.memory.progress.is_unbidden = true;
        self.memory.progress.paused_until = self.now + BURIAL_STAGGER * Millis::from(index);
        true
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
            self.finish(Err(error));
        }
    }

    fn finish(&mut self, result: Result<Outcome>) {
        let has_caller = !self.memory.progress.is_unbidden;
        self.end_job(result.is_ok());
        if has_caller {
            self.outputs.push(Output::Ended(result));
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
            let error = Code::Denied.because("This device is no longer a holder of the group.");
            self.finish(Err(error));
            return Ok(false);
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
        self.finish(Ok(outcome));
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
}
