//! BLS12-381 for WebAssembly SIMD: the groups, the pairing, hashing, MSM and NTT.
//!
//! Everything is constant time unless its name ends in `_vartime`. docs/engine.md has the design.
//!
//! ```
//! use quorate_curve::group::{Curve, Group};
//! use quorate_curve::{CurveGroup, G1, G2, Scalar, pairing};
//!
//! let key = Scalar::from(42);
//! let hash = G1::hash_to_curve(b"message", b"EXAMPLE-DST");
//! let (signature, public_key) = (hash * key, G2::mul_by_generator(&key));
//! assert_eq!(
//!     pairing(&signature.to_affine(), &G2::generator().to_affine()),
//!     pairing(&hash.to_affine(), &public_key.to_affine()),
//! );
//! ```

mod affine;
mod curves;
mod encoding;
mod field;
mod group_trait;
mod gt;
mod hash;
mod inversion;
mod msm;
mod multiply;
pub mod ntt;
mod ops;
mod pairing;
mod projective;
mod scalar;
mod scratch;
mod words;

pub use ff;
pub use group;

pub use encoding::Bytes;
pub use group_trait::CurveGroup;
pub use gt::Gt;
pub use hash::expand_message_xmd;
pub use msm::FixedBases;
pub use pairing::{G2Prepared, multi_pairing, pairing};
pub use scalar::Scalar;

/// A point of y^2 = x^3 + 4 over Fp.
pub type G1 = projective::Projective<field::Fp>;
/// A point of y^2 = x^3 + 4 (1 + i) over Fp2.
pub type G2 = projective::Projective<field::Fp2>;
pub type G1Affine = affine::Affine<field::Fp>;
pub type G2Affine = affine::Affine<field::Fp2>;

/// The field backend of this build: `"fma"` or `"integer"`.
pub const BACKEND: &str = field::BACKEND;
