//! Runs a harness under libFuzzer, with its seeds and a cap on allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::PathBuf;
use std::sync::OnceLock;

/// Aborts on a block of more than so many bytes. libFuzzer's `-malloc_limit_mb` works only with a
/// sanitizer, which safe code has no other use for.
pub struct Capped(pub usize);

// SAFETY: every block comes from the system's allocator, and goes back to it.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > self.0 {
            eprintln!("An allocation of {} bytes is over the cap.", layout.size());
            std::process::abort();
        }
        // SAFETY: the caller's promises are those that the system's allocator asks for.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Whether an input is for the parser that QUORATE_FUZZ_PARSER names. Without that, all are.
pub fn is_chosen(parsers: &[(&str, &'static [u8])], input: &[u8]) -> bool {
    static TAGS: OnceLock<Option<&[u8]>> = OnceLock::new();
    let tags = TAGS.get_or_init(|| {
        let chosen = std::env::var("QUORATE_FUZZ_PARSER").ok()?;
        let found = parsers.iter().find(|(name, _)| *name == chosen);
        let (_, tags) = found.unwrap_or_else(|| panic!("{chosen} is not in {parsers:?}"));
        Some(tags)
    });
    tags.is_none_or(|tags| input.first().is_some_and(|tag| tags.contains(tag)))
}

/// Adds a target's valid samples to the corpus, which is libFuzzer's first directory.
pub fn write_seeds(seeds: &[Vec<u8>], run: fn(&[u8]) -> Option<()>) {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let Some(corpus) = paths.find(|path| path.is_dir()) else {
        return;
    };
    for (number, seed) in seeds.iter().enumerate() {
        assert!(run(seed).is_some(), "seed {number} was refused");
        std::fs::write(corpus.join(format!("seed-{number}")), seed).expect("a writable corpus");
    }
}

#[macro_export]
macro_rules! fuzz {
    ($target:path, mebibytes: $cap:literal) => {
        #[global_allocator]
        static ALLOCATOR: $crate::Capped = $crate::Capped($cap << 20);

        libfuzzer_sys::fuzz_target!(init: $crate::write_seeds(&($target.seeds)(), $target.run), |input: &[u8]| -> libfuzzer_sys::Corpus {
            if !$crate::is_chosen($target.parsers, input) {
                return libfuzzer_sys::Corpus::Reject;
            }
            ($target.run)(input);
            libfuzzer_sys::Corpus::Keep
        });
    };
}
