//! Long computations, as ts/engine/jobs.ts drives them, and the two raw exports that workers call.

use quorate_threshold::jobs::{self, Bytes, Offer, Step};
use wasm_bindgen::prelude::*;

use crate::Result;

#[wasm_bindgen]
pub struct Work {
    work: jobs::Work<'static, Bytes>,
    job_id: u32,
    bytes: Bytes,
}

impl From<jobs::Work<'static, Bytes>> for Work {
    fn from(work: jobs::Work<'static, Bytes>) -> Self {
        Self {
            work,
            job_id: 0,
            bytes: Bytes::default(),
        }
    }
}

#[wasm_bindgen]
impl Work {
    /// Offers room for a job of this cost: none if it is 0, and on this thread if `workers` is 0.
    /// Returns 0 for again, 1 for a job, 2 for wait and 3 for done.
    pub fn step(&mut self, cost: f64, workers: usize) -> Result<u8> {
        let offer = match workers {
            _ if cost == 0.0 => Offer::Nothing,
            0 => Offer::Here { cost },
            _ => Offer::Worker { cost, workers },
        };
        Ok(match self.work.step(offer)? {
            Step::Again => 0,
            Step::Job { id, bytes } => {
                (self.job_id, self.bytes) = (id, bytes);
                1
            }
            Step::Wait => 2,
            Step::Done(output) => {
                self.bytes = output;
                3
            }
        })
    }

    /// The job or the output that the last step gave.
    #[wasm_bindgen(js_name = takeBytes)]
    pub fn take_bytes(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }

    pub fn deliver(&mut self, id: u32, result: Option<Vec<u8>>) {
        self.work.deliver(id, result.map(Bytes::new));
    }

    #[wasm_bindgen(getter, js_name = jobId)]
    pub fn job_id(&self) -> u32 {
        self.job_id
    }

    #[wasm_bindgen(getter)]
    pub fn spent(&self) -> f64 {
        self.work.spent()
    }

    #[wasm_bindgen(getter)]
    pub fn expected(&self) -> f64 {
        self.work.expected()
    }
}

// A worker has no glue. It runs one job in an instance and then zeroes all of that instance's
// memory, so these two free nothing.

/// Room for a job's bytes.
#[unsafe(no_mangle)]
extern "C" fn job_reserve(length: usize) -> *mut u8 {
    vec![0; length].leak().as_mut_ptr()
}

/// Runs a job. Gives the address and the length of its result, or null if it failed.
///
/// # Safety
/// `job` comes from `job_reserve(length)`.
#[unsafe(no_mangle)]
unsafe extern "C" fn job_run(job: *const u8, length: usize) -> Option<&'static [usize; 2]> {
    // SAFETY: `job_reserve` made and leaked that many initialized bytes.
    let job = unsafe { std::slice::from_raw_parts(job, length) };
    let result = std::mem::take(&mut *jobs::run(job).ok()?).leak();
    let place = [result.as_ptr().expose_provenance(), result.len()];
    Some(Box::leak(Box::new(place)))
}
