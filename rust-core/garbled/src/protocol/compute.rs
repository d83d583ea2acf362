//! One whole computation: agree on it, and then garble, send and evaluate it as a stream.

use std::collections::BTreeMap;
use std::rc::Rc;

use quorate_threshold::ensure;
use quorate_threshold::identity::DeviceId;
use quorate_threshold::transcript::{Hash, Transcript};

use super::evaluator::{self, Commitments};
use super::garbler::Garbler;
use super::{Effect, Io, Kind, Machine, Parties, Plan, Role};
use crate::circuit::bits::{self, Bits};
use crate::circuit::{Circuit, Value};
use crate::{Code, Result, Rng};

/// One party's view of a computation. All but `inputs` must be the same at the other two.
pub struct Job {
    pub group: String,
    pub id: String,
    pub parties: Parties,
    pub circuit: Rc<Circuit>,
    /// The inputs that this party gives, by position.
    pub inputs: BTreeMap<usize, Value>,
    /// For each output, the set of [`Role::bit`]s that get it.
    pub recipients: Vec<u8>,
}

/// Gives each output, or `None` where it goes only to others.
pub fn compute(job: Job, me: DeviceId, mut rng: Rng) -> Result<Machine<Vec<Option<Value>>>> {
    let Job {
        circuit,
        recipients,
        ..
    } = job;
    let role = job.parties.role_of(me)?;
    ensure!(
        recipients.len() == circuit.output_widths().len() && recipients.iter().all(|&set| set < 8),
        InvalidInput,
        "Each of the circuit's outputs needs a set of recipients."
    );
    let mut own_bits = Bits::default();
    for (&position, value) in &job.inputs {
        own_bits.extend_from_slice(&circuit.bits_of_input(position, value)?);
    }
    let count = circuit.input_widths().len();
    let claims = bits::pack(
        (0..count).map(|at| job.inputs.contains_key(&at).into()),
        count,
    );
    let terms = Transcript::new("quorate/garbled/terms")
        .bytes(job.group.as_bytes())
        .bytes(job.id.as_bytes())
        .value(&job.parties)
        .bytes(&recipients)
        .hash();

    Ok(Machine::new(job.parties, role, async move |io| {
        let owners = agree(io, &circuit, &terms, &claims).await?;
        let plan = Plan::new(circuit, &terms, &owners, recipients);
        io.perform(Effect::Approve { owners }).await;
        Ok(execute(io, &plan, &own_bits, &mut rng).await?.values)
    }))
}

/// Checks that all three have the same circuit and terms, and learns who gives each input.
///
/// Every input must be claimed just once. So two honest parties' claims fix the third's, and it gains
/// nothing by telling them different things.
async fn agree(io: &Io, circuit: &Circuit, terms: &Hash, claims: &[u8]) -> Result<Vec<Role>> {
    io.send_to_both(Kind::Hello, &[&circuit.hash(), terms, claims].concat())
        .await;
    let count = circuit.input_widths().len();
    let mut claimants = vec![Vec::new(); count];
    let mut note = |role, claims: &[u8]| {
        let claimed = claimants.iter_mut().zip(bits::unpack(claims, count));
        claimed
            .filter(|(_, bit)| *bit == 1)
            .for_each(|(roles, _)| roles.push(role));
    };
    note(io.me, claims);
    for from in io.me.others() {
        let hello = io.receive_any(from, Kind::Hello).await?;
        let differs = |cause| Err(io.blame(&[from], Code::InvalidInput, cause));
        match hello.split_at_checked(64) {
            Some((hashes, _)) if hashes[..32] != circuit.hash() => {
                return differs(
                    "Another party has a different circuit. Compare circuit.hash on the three devices.",
                );
            }
            Some((hashes, _)) if hashes[32..] != *terms => {
                return differs("Another party gave different parties, evaluator or outputs.");
            }
            Some((_, theirs)) if theirs.len() == claims.len() => note(from, theirs),
            _ => return Err(io.malformed(from, Kind::Hello)),
        }
    }
    let owner =
        |(position, roles): (usize, &Vec<Role>)| match roles[..] {
            [owner] => Ok(owner),
            [] => Err(Code::InvalidInput
                .because(format!("None of the three parties gave input {position}."))),
            _ => Err(io.blame(
                roles,
                Code::InvalidInput,
                format!("More than one party gave input {position}."),
            )),
        };
    claimants.iter().enumerate().map(owner).collect()
}

pub struct Outputs {
    /// Names this garbling, and is the same at all three parties.
    pub id: Hash,
    pub values: Vec<Option<Value>>,
}

/// `own_bits` are the bits of this party's inputs, in order.
pub async fn execute(io: &Io, plan: &Plan, own_bits: &[u8], rng: &mut Rng) -> Result<Outputs> {
    match io.me {
        Role::Evaluator => evaluate(io, plan, own_bits, rng).await,
        _ => garble(io, plan, own_bits, rng).await,
    }
}

async fn garble(io: &Io, plan: &Plan, own_bits: &[u8], rng: &mut Rng) -> Result<Outputs> {
    let share_bytes = plan.own_bits(Role::Evaluator).div_ceil(8);
    let share = io
        .receive(Role::Evaluator, Kind::Shares, share_bytes)
        .await?;
    let (garbler, opener) = Garbler::start(io, plan, rng).await?;
    opener.open(io, own_bits, &share).await;
    let id = garbler.id;
    let decoder = garbler.garble(io, plan).await;
    decoder.send_decoding(io).await;
    Ok(Outputs {
        id,
        values: decoder.receive_outputs(io, plan).await?,
    })
}

async fn evaluate(io: &Io, plan: &Plan, own_bits: &[u8], rng: &mut Rng) -> Result<Outputs> {
    let shares = evaluator::share(own_bits, rng);
    for (to, share) in Role::GARBLERS.into_iter().zip(&shares) {
        io.send(to, Kind::Shares, &[share]).await;
    }
    let commitments = Commitments::receive(io, plan).await?;
    let id = commitments.id;
    let mut wires = commitments.open(io, plan, &shares).await?;
    let segments = &plan.circuit.segments;
    for (at, segment) in segments.iter().enumerate() {
        wires.evaluate(segment, &evaluator::receive_tables(io, segment).await?);
        io.pause((at + 1) as f64 / (segments.len() + 1) as f64)
            .await;
    }
    let values = evaluator::decode(io, plan, &wires).await?;
    evaluator::send_outputs(io, plan, &wires).await;
    Ok(Outputs { id, values })
}
