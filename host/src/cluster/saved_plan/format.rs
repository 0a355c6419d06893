//! Format 1 of a plan and of a revision: the line `kfx-plan 1`, and then gzipped JSON.
//!
//! Every later release must read it. A change that an older release would misread needs a new
//! [`VERSION`].

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::SavedPlan;
use crate::diagnostic::Diagnostic;
use crate::limits::{MIB, PLAN_BYTES};

const MAGIC: &str = "kfx-plan ";
const VERSION: u32 = 1;

/// A pipe is never one: looking would use up the start of a config.
pub fn is_plan_file(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == MAGIC.as_bytes()
}

impl SavedPlan {
    pub fn encode(&self) -> Result<Vec<u8>> {
        let json = serde_json::to_vec(self)?;
        check_size(&json)?;
        let mut gzip =
            GzEncoder::new(format!("{MAGIC}{VERSION}\n").into_bytes(), Compression::default());
        gzip.write_all(&json)?;
        Ok(gzip.finish()?)
    }

    /// `name` is what to call it in an error, and `remedy` what to do if it is damaged.
    pub fn decode(bytes: &[u8], name: &str, remedy: &str) -> Result<Self, Diagnostic> {
        let damaged =
            |cause| Diagnostic::new(format!("{name} is damaged")).cause(cause).hint(remedy);
        let (version, gzip) = split(bytes).context("it has no format").map_err(damaged)?;
        if version > VERSION {
            let fault =
                format!("{name} has format {version}, and this kfx reads only format {VERSION}");
            return Err(Diagnostic::new(fault).hint("use the newer kfx that wrote it"));
        }
        unpack(gzip).map_err(damaged)
    }
}

fn split(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let rest = bytes.strip_prefix(MAGIC.as_bytes())?;
    let (line, gzip) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
    Some((str::from_utf8(line).ok()?.trim_end().parse().ok().filter(|&it| it > 0)?, gzip))
}

fn unpack(gzip: &[u8]) -> Result<SavedPlan> {
    let mut json = Vec::new();
    GzDecoder::new(gzip).take(PLAN_BYTES + 1).read_to_end(&mut json)?;
    check_size(&json)?;
    // The parser's message may quote a Secret.
    serde_json::from_slice(&json)
        .map_err(|error| anyhow!("its JSON is wrong at byte {}", error.column()))
}

fn check_size(json: &[u8]) -> Result<()> {
    ensure!(json.len() as u64 <= PLAN_BYTES, "it is larger than {} MiB", PLAN_BYTES / MIB);
    Ok(())
}
