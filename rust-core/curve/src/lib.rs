//! BLS12-381 over a two-lane field.
