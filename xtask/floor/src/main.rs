//! Reads each YAML file of a folder, parses it, and prints it again, on every core.
//!
//! It has kfx's parser and allocator. It builds no tree, and changes nothing.

use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use granit_parser::Parser;
use rayon::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let folder = env::args_os().nth(1).context("name a folder")?;
    let files = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    files.par_iter().try_for_each(|file| copy(&file.path()))
}

fn copy(file: &Path) -> Result<()> {
    let text = fs::read_to_string(file)?;
    let options = granit_parser::options! { emit_comments: false };
    let mut parser = Parser::new_from_str_with_options(&text, options);
    while let Some(event) = parser.next_event() {
        event?;
    }
    Ok(io::stdout().write_all(text.as_bytes())?)
}
