//! The two steps of scripts/lib/wasm.js that need a Rust library.

mod patch;

use std::error::Error;
use std::fs;

use wasm_bindgen_cli_support::Bindgen;

const USAGE: &str = "usage: quorate-bindgen glue INPUT DIRECTORY keep-names|strip-names
       quorate-bindgen patch BASE TARGET OUTPUT";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match &arguments[..] {
        // Writes `glue_bg.js`, `glue.d.ts` and `glue_bg.wasm`.
        [command, input, directory, names] if command == "glue" => Bindgen::new()
            .input_path(input)
            .out_name("glue")
            .bundler(true)?
            .typescript(true)
            .ts_typed_array_buffers(true)
            .remove_name_section(names != "keep-names")
            .remove_producers_section(true)
            .generate(directory)?,
        [command, base, target, output] if command == "patch" => {
            fs::write(
                output,
                patch::between(&fs::read(base)?, &fs::read(target)?)?,
            )?;
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}
