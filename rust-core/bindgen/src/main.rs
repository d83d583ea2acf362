//! The steps of scripts/lib/wasm.js that need a Rust library.

mod patch;

use std::error::Error;
use std::fs;
use std::io::Write;

use lzma_rust2::{CheckType, XzOptions, XzWriter};
use wasm_bindgen_cli_support::Bindgen;

const USAGE: &str = "usage: quorate-bindgen glue INPUT DIRECTORY keep-names|strip-names
       quorate-bindgen patch BASE TARGET OUTPUT
       quorate-bindgen xz INPUT OUTPUT";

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
        [command, input, output] if command == "xz" => {
            let mut options = XzOptions::with_preset(9);
            options.check_type = CheckType::Crc32;
            // The decoder allocates the whole dictionary, and wasm code has no alignment to model.
            options.lzma_options.dict_size = 2 << 20;
            options.lzma_options.pb = 0;
            options.lzma_options.nice_len = 273;
            let mut writer = XzWriter::new(fs::File::create(output)?, options)?;
            writer.write_all(&fs::read(input)?)?;
            writer.finish()?;
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}
