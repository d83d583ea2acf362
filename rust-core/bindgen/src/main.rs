//! Writes `glue_bg.js`, `glue.d.ts` and `glue_bg.wasm` for a compiled module.

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, directory, names] = &arguments[..] else {
        return Err("usage: quorate-bindgen INPUT DIRECTORY keep-names|strip-names".into());
    };
    Bindgen::new()
        .input_path(input)
        .out_name("glue")
        .bundler(true)?
        .typescript(true)
        .ts_typed_array_buffers(true)
        .remove_name_section(names != "keep-names")
        .remove_producers_section(true)
        .generate(directory)?;
    Ok(())
}
