//! A powers-of-tau ceremony. Each contributor multiplies the trapdoor by a secret and forgets it.
//!
//! The file keeps tau in G1 after each contribution, with a proof that the contributor knew the
//! factor from the one before. So nobody can cancel an earlier factor, and the trapdoor is unknown
//! if any one contributor was honest. The proofs cover the number of powers, so that a file cannot
//! be cut short to hide powers from those who check degrees.

use borsh::{BorshDeserialize, BorshSerialize};
use ff::Field;
use group::{Curve, CurveAffine, Group, GroupEncoding};
use quorate_curve::{G1, G2, Scalar};
use quorate_threshold::encoding::read_at_most;
use quorate_threshold::jobs::Jobs;
use quorate_threshold::proof::{Equation, Proof};
use quorate_threshold::transcript::{Hash, Transcript};
use quorate_threshold::{Code, Result, Rng, ensure};
use zeroize::Zeroizing;

use crate::encoding::{Format, PointBytes, compress, compress_many, read_point};
use crate::parameters::g2_exponents;
use crate::{MAX_POWERS, Parameters, cost};

const MAX_CONTRIBUTIONS: usize = 1 << 16;
/// With fewer, one party knows the trapdoor.
const LEAST_CONTRIBUTIONS: usize = 2;

#[derive(BorshSerialize, BorshDeserialize)]
struct Contribution {
    tau: PointBytes,
    proof: Proof<Scalar, 1>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct File {
    #[borsh(deserialize_with = "read_at_most::<MAX_POWERS, _, _>")]
    g1: Vec<PointBytes>,
    #[borsh(deserialize_with = "read_at_most::<MAX_POWERS, _, _>")]
    g2: Vec<[u8; 96]>,
    #[borsh(deserialize_with = "read_at_most::<MAX_CONTRIBUTIONS, _, _>")]
    contributions: Vec<Contribution>,
}

impl Format for File {
    const KIND: u8 = 1;
    const NAME: &str = "The ceremony file";
}

/// A file that has passed every check.
pub struct Ceremony {
    parameters: Parameters,
    contributions: Vec<Contribution>,
    /// The start of the chain of hashes, and then each contribution's receipt.
    chain: Vec<Hash>,
}

fn g2_count(powers: usize) -> usize {
    g2_exponents()
        .take_while(|&exponent| exponent < powers)
        .count()
}

fn check_powers(powers: usize) -> Result<()> {
    ensure!(
        powers >= 2,
        InvalidInput,
        "A ceremony has 2 or more powers."
    );
    ensure!(
        powers <= MAX_POWERS,
        LimitExceeded,
        "A ceremony has at most {MAX_POWERS} powers, not {powers}."
    );
    Ok(())
}

fn context(previous: &Hash) -> Transcript {
    let mut context = Transcript::new("quorate/vss/contribution");
    context.bytes(previous);
    context
}

fn receipt(previous: &Hash, contribution: &Contribution) -> Hash {
    let mut transcript = Transcript::new("quorate/vss/receipt");
    transcript.bytes(previous).value(contribution).hash()
}

/// The file before any contribution, whose trapdoor is 1.
pub fn start(powers: usize) -> Result<Vec<u8>> {
    check_powers(powers)?;
    let file = File {
        g1: vec![compress(&G1::generator()); powers],
        g2: vec![G2::generator().to_bytes().0; g2_count(powers)],
        contributions: Vec::new(),
    };
    Ok(file.to_wire())
}

impl Ceremony {
    pub async fn verify(jobs: &Jobs, bytes: &[u8], rng: &mut Rng) -> Result<Self> {
        let File {
            g1,
            g2,
            contributions,
        } = File::from_wire(bytes, Code::InvalidInput)?;
        check_powers(g1.len())?;
        ensure!(
            g2.len() == g2_count(g1.len()),
            InvalidInput,
            "The ceremony file has the wrong number of powers in G2."
        );
        jobs.expect(contributions.len() as f64 * 2.0 * cost::PRODUCT);
        let parameters =
            Parameters::decode(jobs, g1.as_flattened(), g2.as_flattened(), rng).await?;

        let mut origin = Transcript::new("quorate/vss/ceremony");
        let mut chain = vec![origin.value(&(g1.len() as u32)).hash()];
        let mut tau = G1::generator();
        for (at, contribution) in contributions.iter().enumerate() {
            let name = format!("Contribution {}", at + 1);
            let image = read_point(&contribution.tau, &name)?.to_curve();
            let step = Equation {
                image,
                bases: &[tau],
            };
            ensure!(
                image != tau && contribution.proof.holds(context(&chain[at]), &[&step]),
                InvalidInput,
                "{name} does not prove that it builds on the one before."
            );
            chain.push(receipt(&chain[at], contribution));
            tau = image;
            jobs.spend(2.0 * cost::PRODUCT).await;
        }
        ensure!(
            parameters.g1[1] == tau.to_affine(),
            InvalidInput,
            "The powers in the ceremony file are not those of its last contribution."
        );
        Ok(Self {
            parameters,
            contributions,
            chain,
        })
    }

    pub fn powers(&self) -> usize {
        self.parameters.powers()
    }

    /// A hash for each contribution, which also covers all before it.
    pub fn receipts(&self) -> &[Hash] {
        &self.chain[1..]
    }

    pub fn into_parameters(self) -> Result<Parameters> {
        ensure!(
            self.contributions.len() >= LEAST_CONTRIBUTIONS,
            InvalidInput,
            "The ceremony needs {LEAST_CONTRIBUTIONS} contributions by different parties, or one \
             party knows its trapdoor. It has {}.",
            self.contributions.len()
        );
        Ok(self.parameters)
    }
}

/// Verifies a file and multiplies its trapdoor by a fresh secret. Gives the receipt and the next file.
pub async fn contribute(jobs: &Jobs, bytes: &[u8], rng: &mut Rng) -> Result<(Hash, Vec<u8>)> {
    jobs.expect((bytes.len() / size_of::<PointBytes>()) as f64 * cost::PRODUCT);
    let Ceremony {
        parameters,
        mut contributions,
        chain,
    } = Ceremony::verify(jobs, bytes, rng).await?;
    ensure!(
        contributions.len() < MAX_CONTRIBUTIONS,
        LimitExceeded,
        "A ceremony has at most {MAX_CONTRIBUTIONS} contributions."
    );

    let factor = Zeroizing::new(Scalar::random(rng));
    let mut power = Zeroizing::new(Scalar::ONE);
    let mut g1 = Vec::with_capacity(parameters.powers());
    jobs.slice(parameters.powers(), cost::PRODUCT, |range| {
        let raise = |point: &_| {
            let raised = G1::from(point) * *power;
            *power *= *factor;
            raised
        };
        g1.extend(compress_many(
            &parameters.g1[range].iter().map(raise).collect::<Vec<_>>(),
        ));
    })
    .await;
    let mut g2 = Vec::new();
    for (exponent, point) in g2_exponents().zip(&parameters.g2) {
        *power = factor.pow([exponent as u64]);
        g2.push((*point * *power).to_bytes().0);
        jobs.spend(2.0 * cost::PRODUCT).await;
    }

    let (before, previous) = (parameters.g1[1].to_curve(), &chain[contributions.len()]);
    let step = Equation {
        image: before * *factor,
        bases: &[before],
    };
    let contribution = Contribution {
        tau: g1[1],
        proof: Proof::new(context(previous), &[&step], [&*factor], rng),
    };
    let receipt = receipt(previous, &contribution);
    contributions.push(contribution);
    Ok((
        receipt,
        File {
            g1,
            g2,
            contributions,
        }
        .to_wire(),
    ))
}

#[test]
fn a_long_list_is_refused_before_its_items_are_read() {
    use quorate_threshold::fuzzing::assert_list_limit;
    assert_list_limit::<File>((), 65_536);
    assert_list_limit::<File>(0u32, 65_536);
    assert_list_limit::<File>([0u32; 2], 65_536);
}
