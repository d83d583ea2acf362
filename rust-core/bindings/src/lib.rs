//! The WebAssembly surface: bytes in, bytes out, no logic.
