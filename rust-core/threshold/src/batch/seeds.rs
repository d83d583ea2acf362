//! The GGM tree: a child's seed is a hash of its parent's.

use zeroize::Zeroizing;

use super::shape::{MAX_HEIGHT, Node, Shape};
use crate::transcript::Transcript;

pub type Seed = [u8; 32];

/// The seeds above the current leaf, by height. Moving one leaf on costs two hashes on average.
#[derive(Default)]
pub struct SeedPath(Zeroizing<[Seed; MAX_HEIGHT as usize + 1]>);

impl SeedPath {
    pub fn at(&self, height: u32) -> &Seed {
        &self.0[height as usize]
    }

    /// Moves to the first leaf under `top`, whose seed is given.
    pub fn enter(&mut self, shape: &Shape, top: Node, seed: &Seed) {
        self.0[top.height as usize] = *seed;
        self.descend(shape, top.first_leaf(), top.height);
    }

    /// Moves on to `leaf` from the one before it, under the same top.
    /// Returns the height of the highest node that starts there.
    pub fn advance(&mut self, shape: &Shape, leaf: u32) -> u32 {
        self.descend(shape, leaf, leaf.trailing_zeros() + 1);
        leaf.trailing_zeros()
    }

    fn descend(&mut self, shape: &Shape, leaf: u32, from_height: u32) {
        for height in (0..from_height).rev() {
            let parent = self.at(height + 1);
            let (_, right) = shape.children(Node::above(leaf, height + 1));
            let side = (leaf >> height) as u8 & 1;
            self.0[height as usize] = match right {
                Some(_) => Transcript::new("quorate/batch/seed")
                    .bytes(parent)
                    .bytes(&[side])
                    .hash(),
                None => *parent,
            };
        }
    }
}
