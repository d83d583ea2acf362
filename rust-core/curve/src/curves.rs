//! What sets G1 and G2 apart: their constants, endomorphisms and cofactors.

use std::sync::OnceLock;

use crate::encoding::Bytes;
use crate::field::{Element, Fp, Fp2};
use crate::hash::MapToCurve;
use crate::multiply::{FixedBase, Module};
use crate::projective::Projective;

/// The curve y^2 = x^3 + b over a coordinate field.
pub trait Curve: MapToCurve {
    const B: Self;
    const GENERATOR: [Self; 2];
    /// Into how many parts the endomorphism splits a scalar.
    const PARTS: usize;
    type Compressed: Copy + Default + Send + Sync + AsRef<[u8]> + AsMut<[u8]> + 'static;
    type Uncompressed: Default + AsRef<[u8]> + AsMut<[u8]>;

    /// Acts on the subgroup as multiplication by |x|^(4 / PARTS), and keeps z = 1 as it is.
    fn endomorphism(point: &Projective<Self>) -> Projective<Self>;
    /// Multiplies by RFC 9380's effective cofactor.
    fn clear_cofactor(point: &Projective<Self>) -> Projective<Self>;
    fn generator_table() -> &'static OnceLock<FixedBase<Projective<Self>>>;
}

impl Curve for Fp {
    const B: Self = Self::constant("4");
    const GENERATOR: [Self; 2] = [
        Fp::constant(
            "17f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb",
        ),
        Fp::constant(
            "8b3f481e3aaa0f1a09e30ed741d8ae4fcf5e095d5d00af600db18cb2c04b3edd03cc744a2888ae40caa232946c5e7e1",
        ),
    ];
    const PARTS: usize = 2;
    type Compressed = Bytes<48>;
    type Uncompressed = Bytes<96>;

    #[inline(never)]
    fn endomorphism(point: &Projective<Self>) -> Projective<Self> {
        static CUBE_ROOT_OF_UNITY: Fp = Fp::constant(
            "5f19672fdf76ce51ba69c6076a0f77eaddb3a93be6f89688de17d813620a00022e01fffffffefffe",
        );
        Projective {
            x: point.x.mul(&CUBE_ROOT_OF_UNITY),
            y: -point.y,
            z: point.z,
        }
    }

    #[inline(never)]
    fn clear_cofactor(point: &Projective<Self>) -> Projective<Self> {
        point.times_parameter() + point
    }

    fn generator_table() -> &'static OnceLock<FixedBase<Projective<Self>>> {
        static TABLE: OnceLock<FixedBase<Projective<Fp>>> = OnceLock::new();
        &TABLE
    }
}

impl Curve for Fp2 {
    const B: Self = Self::constant("4", "4");
    const GENERATOR: [Self; 2] = [
        Fp2::constant(
            "24aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8",
            "13e02b6052719f607dacd3a088274f65596bd0d09920b61ab5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e",
        ),
        Fp2::constant(
            "ce5d527727d6e118cc9cdc6da2e351aadfd9baa8cbdd3a76d429a695160d12c923ac9cc3baca289e193548608b82801",
            "606c4a02ea734cc32acd2b02bc28b99cb3e287e85a763af267492ab572e99ab3f370d275cec1da1aaa9075ff05f79be",
        ),
    ];
    const PARTS: usize = 4;
    type Compressed = Bytes<96>;
    type Uncompressed = Bytes<192>;

    /// Minus psi, the map that untwists, applies Frobenius and twists again.
    #[inline(never)]
    fn endomorphism(point: &Projective<Self>) -> Projective<Self> {
        /// xi^((1 - p) / 3) and -xi^((1 - p) / 2).
        static FACTORS: [Fp2; 2] = [
            Fp2::constant(
                "0",
                "1a0111ea397fe699ec02408663d4de85aa0d857d89759ad4897d29650fb85f9b409427eb4f49fffd8bfd00000000aaad",
            ),
            Fp2::constant(
                "6af0e0437ff400b6831e36d6bd17ffe48395dabc2d3435e77f76e17009241c5ee67992f72ec05f4c81084fbede3cc09",
                "135203e60180a68ee2e9c448d77a2cd91c3dedd930b1cf60ef396489f61eb45e304466cf3e67fa0af1ee7b04121bdea2",
            ),
        ];
        Projective {
            x: point.x.conjugate().mul(&FACTORS[0]),
            y: point.y.conjugate().mul(&FACTORS[1]),
            z: point.z.conjugate(),
        }
    }

    /// Budroni and Pintore's (x^2 - x - 1) P + (x - 1) psi(P) + 2 psi^2(P).
    #[inline(never)]
    fn clear_cofactor(point: &Projective<Self>) -> Projective<Self> {
        let image = point.endomorphism();
        let inner = point.times_parameter() + image;
        let mut last = image.endomorphism();
        last.double_assign(1);
        inner.times_parameter() + inner + last - point
    }

    fn generator_table() -> &'static OnceLock<FixedBase<Projective<Self>>> {
        static TABLE: OnceLock<FixedBase<Projective<Fp2>>> = OnceLock::new();
        &TABLE
    }
}
