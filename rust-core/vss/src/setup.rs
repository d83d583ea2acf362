//! Parameters in the layout of Ethereum's `trusted_setup.json`.

use quorate_curve::{CurveGroup, G1, G2, ntt};
use quorate_threshold::jobs::Jobs;
use quorate_threshold::transcript::{Hash, Transcript};
use quorate_threshold::{Result, Rng, ensure};

use crate::claims::{random_weights, sum_vartime};
use crate::encoding::{POINT_BYTES, read_many};
use crate::parameters::{DENSE_G2_DEGREE, digest};
use crate::{MAX_POWERS, Parameters, cost};

const fn hash([high, low]: [u128; 2]) -> Hash {
    let mut hash = [0; 32];
    let (first, second) = hash.split_at_mut(16);
    first.copy_from_slice(&high.to_be_bytes());
    second.copy_from_slice(&low.to_be_bytes());
    hash
}

/// The digest of the output of Ethereum's ceremony.
pub const ETHEREUM: Hash = hash([
    0xad5edcfc2e36edfa18e223f88126d525,
    0x085fed59e9f094afee84b376c81965b9,
]);
const ETHEREUM_LAGRANGE: Hash = hash([
    0xe79e0303643ca275277f30f407caac60,
    0x2f7e581f9d4f5cc00e88c11636b9672c,
]);
/// The start of its tau in G1.
const ETHEREUM_TAU: [u8; 16] = 0xad3eb50121139aa34db1d545093ac937u128.to_be_bytes();

/// The three lists, compressed. The Lagrange form is not used, and may be empty.
pub struct Setup {
    pub g1: Vec<u8>,
    pub g2: Vec<u8>,
    pub lagrange: Vec<u8>,
}

impl Setup {
    /// Accepts only the very points of Ethereum's ceremony, which are known to pass every check.
    pub async fn load_ethereum(&self, jobs: &Jobs) -> Result<Parameters> {
        let lagrange = Transcript::new("quorate/vss/lagrange")
            .bytes(&self.lagrange)
            .hash();
        ensure!(
            digest(&self.g1, &self.g2) == ETHEREUM
                && (self.lagrange.is_empty() || lagrange == ETHEREUM_LAGRANGE),
            InvalidInput,
            "The setup is not the output of Ethereum's ceremony. It is damaged, or someone may know \
             its trapdoor. Pass allowUnknownSetup only if you know where it came from."
        );
        jobs.expect((self.g1.len() / POINT_BYTES) as f64 * cost::DECODE);
        Ok(Parameters::new(
            read_many::<G1>(jobs, &self.g1, G1::decompress_many_unchecked, "g1_monomial").await?,
            read_many::<G2>(jobs, &self.g2, G2::decompress_many_unchecked, "g2_monomial").await?,
            ETHEREUM,
        ))
    }

    /// Accepts any powers of one trapdoor. The caller answers for who knows it, and for there
    /// being no further powers of it anywhere.
    pub async fn load_any(&self, jobs: &Jobs, rng: &mut Rng) -> Result<Parameters> {
        let count = self.g1.len() / POINT_BYTES;
        ensure!(
            count <= MAX_POWERS,
            LimitExceeded,
            "A setup has at most {MAX_POWERS} powers, not {count}."
        );
        let most = count.min(DENSE_G2_DEGREE + 1);
        ensure!(
            (2..=most).contains(&(self.g2.len() / G2::COMPRESSED_BYTES)),
            InvalidInput,
            "g2_monomial must have from 2 to {} points, and no more than g1_monomial.",
            DENSE_G2_DEGREE + 1
        );
        // Degree proofs count on a dealer's having no more powers than the verifier knows of.
        ensure!(
            !self.g1[POINT_BYTES..].starts_with(&ETHEREUM_TAU) || count == 4096,
            InvalidInput,
            "The setup is a part of Ethereum's, which would let a dealer exceed the threshold. Load all of it."
        );
        jobs.expect(
            (self.lagrange.len() / POINT_BYTES) as f64 * (cost::DECODE + 2.0 * cost::PUBLIC_TERM),
        );
        let parameters = Parameters::decode(jobs, &self.g1, &self.g2, rng).await?;
        ensure!(
            self.lagrange.is_empty() || self.lagrange_fits(jobs, &parameters, rng).await?,
            InvalidInput,
            "g1_lagrange is not the Lagrange form of g1_monomial."
        );
        Ok(parameters)
    }

    /// Whether both forms give one commitment to a random polynomial.
    async fn lagrange_fits(
        &self,
        jobs: &Jobs,
        parameters: &Parameters,
        rng: &mut Rng,
    ) -> Result<bool> {
        let domain = ntt::Domain::new(parameters.powers());
        let Some(domain) = domain.filter(|_| self.lagrange.len() == self.g1.len()) else {
            return Ok(false);
        };
        let basis =
            read_many::<G1>(jobs, &self.lagrange, G1::decompress_many, "g1_lagrange").await?;
        let mut weights = random_weights(basis.len(), rng);
        let from_values = sum_vartime(jobs, &basis, &weights).await;
        domain.inverse(&mut weights);
        Ok(from_values == sum_vartime(jobs, &parameters.g1, &weights).await)
    }
}
