//! Prints a row's name, a tab and native blst's median time in milliseconds, one row a line.

use std::hint::black_box;
use std::time::{Duration, Instant};

use blst::{BLST_ERROR, MultiPoint, blst_fp12, blst_p1_affine, blst_p2_affine, min_pk, min_sig};

fn random_bytes(length: usize) -> Vec<u8> {
    (0..length).map(|_| fastrand::u8(..)).collect()
}

fn time<Input, Output>(name: &str, input: impl Fn() -> Input, run: impl Fn(&Input) -> Output) {
    let end = Instant::now() + Duration::from_millis(300);
    let mut samples = Vec::new();
    while samples.len() < 3 || Instant::now() < end {
        let input = input();
        let start = Instant::now();
        black_box(run(&input));
        samples.push(start.elapsed());
    }
    samples.sort();
    println!("{name}\t{}", samples[samples.len() / 2].as_secs_f64() * 1e3);
}

/// Signing and verifying from bytes to bytes, and a source of random points in the keys' group.
macro_rules! signatures {
    ($scheme:ident, $group:literal) => {{
        use $scheme::{PublicKey, SecretKey, Signature};
        let tag = concat!("BLS_SIG_BLS12381", $group, "_XMD:SHA-256_SSWU_RO_POP_").as_bytes();
        let key = || SecretKey::key_gen(&random_bytes(32), &[]).unwrap();
        let sign = |key: &SecretKey, message: &[u8]| key.sign(message, tag, &[]).compress();
        time(
            concat!("Sign, signature in ", $group),
            || (key(), random_bytes(32)),
            |(key, message)| sign(key, message),
        );
        time(
            concat!("Verify, signature in ", $group),
            || {
                let (key, message) = (key(), random_bytes(32));
                (key.sk_to_pk().compress(), sign(&key, &message), message)
            },
            |(key, signature, message)| {
                let key = PublicKey::uncompress(key).unwrap();
                let signature = Signature::uncompress(signature).unwrap();
                let verdict = signature.verify(true, message, tag, &[], &key, true);
                assert_eq!(verdict, BLST_ERROR::BLST_SUCCESS);
            },
        );
        move || key().sk_to_pk().into()
    }};
}

fn main() {
    let g1: &dyn Fn() -> blst_p1_affine = &signatures!(min_pk, "G2");
    let g2: &dyn Fn() -> blst_p2_affine = &signatures!(min_sig, "G1");
    let pairing = |(p, q): &_| blst_fp12::miller_loop(q, p).final_exp();
    time("Pairing", || (g1(), g2()), pairing);

    let points: Vec<_> = (0..1 << 16).map(|_| g1()).collect();
    for log in [8, 10, 12, 14, 16] {
        let msm = |scalars: &Vec<u8>| points[..1 << log].mult(scalars, 255);
        time(&format!("G1 MSM, 2^{log}"), || random_bytes(32 << log), msm);
    }
    let points: Vec<_> = (0..1 << 12).map(|_| g2()).collect();
    let msm = |scalars: &Vec<u8>| points.mult(scalars, 255);
    time("G2 MSM, 2^12", || random_bytes(32 << 12), msm);
}
