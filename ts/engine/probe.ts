// prettier-ignore
const PROBE = Uint8Array.of(
  0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0,       // "\0asm", version 1
  1, 8, 1, 0x60, 3, 0x7c, 0x7c, 0x7c, 1, 0x7c, // one type: (f64, f64, f64) -> f64
  3, 2, 1, 0,                               // one function, of that type
  7, 5, 1, 1, 0x66, 0, 0,                   // exported as "f"
  10, 22, 1, 20, 0,                         // its body, with no locals:
  0x20, 0, 0xfd, 0x14,                      //   f64x2.splat of each argument
  0x20, 1, 0xfd, 0x14,
  0x20, 2, 0xfd, 0x14,
  0xfd, 0x87, 0x02,                         //   f64x2.relaxed_madd
  0xfd, 0x21, 0, 0x0b,                      //   f64x2.extract_lane 0, end
)

/**
 * Whether relaxed SIMD's multiply-add rounds once. A runtime may accept the instruction and round twice, which
 * would make the FMA build's products silently wrong.
 */
export function fusesMultiplyAdd(): boolean {
  if (!WebAssembly.validate(PROBE)) return false
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(PROBE))
  const multiplyAdd = exports.f as (a: number, b: number, c: number) => number
  // The product is 2^60 - 1, which rounds to 2^60 unless the addition sees all of it.
  return multiplyAdd(2 ** 30 + 1, 2 ** 30 - 1, -(2 ** 60)) === -1
}
