//! Compiles the built-ins, the Rust examples and the test guest to their committed `.wasm` files.
//!
//! The pinned compiler gives the same bytes in any checkout. Each guest gets a cargo run of its
//! own, or the features that cargo unifies would make its bytes depend on its company.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use testbed::{GUEST_RUST_VERSION, Tool, project_root, stdout_of};
use wit_component::ComponentEncoder;

const TARGET: &str = "wasm32-unknown-unknown";

const FLAGS: [&str; 2] = [
    // Starlark links this crate, which knows no source of entropy here, and never calls it.
    r#"--cfg=getrandom_backend="unsupported""#,
    // WebAssembly cannot multiply 64-bit words into 128 bits, so keys are faster with 32-bit ones.
    r#"--cfg=cpubits="32""#,
];

/// Compile the built-in transformers and the Rust examples to WebAssembly
#[derive(clap::Args)]
pub struct Args {
    /// The packages to build [default: all]
    names: Vec<String>,
    /// Write nothing, and fail if a committed file differs from its source
    #[arg(long)]
    check: bool,
    /// Build nothing, and run clippy on the guests as WebAssembly
    #[arg(long, conflicts_with = "check")]
    clippy: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let compiler = Compiler::find()?;
    let workspace = Workspace::read()?;
    if !compiler.is_pinned {
        eprintln!(
            "warning: the committed guests come from Rust {GUEST_RUST_VERSION}, and this \
             compiler's bytes will differ\n  hint: run `cargo xtask tools rust-guest`"
        );
    }
    let guests = workspace.guests(&args.names)?;
    if args.clippy {
        return compiler.clippy(&guests, &workspace);
    }
    let mut stale = Vec::new();
    for guest in guests {
        let component = compiler.build(&guest.name, &workspace)?;
        if fs::read(&guest.file).is_ok_and(|committed| committed == component) {
            eprintln!("{} is up to date", guest.name);
        } else if !args.check {
            fs::create_dir_all(guest.file.parent().context("a file has a folder")?)?;
            fs::write(&guest.file, &component)?;
            eprintln!("wrote {} ({} KiB)", guest.file.display(), component.len() / 1024);
        } else if compiler.is_pinned {
            stale.push(guest.name);
        }
    }
    ensure!(
        stale.is_empty(),
        "the committed .wasm differs from its source: {}\n  hint: run `cargo xtask guests`",
        stale.join(", ")
    );
    Ok(())
}

struct Guest {
    name: String,
    file: PathBuf,
}

/// What `cargo metadata` says.
struct Workspace(Value);

impl Workspace {
    fn read() -> Result<Self> {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["metadata", "--format-version=1", "--filter-platform", TARGET]);
        Ok(Self(stdout_of(cargo.current_dir(project_root()))?.parse()?))
    }

    /// The name and folder of every package, dependencies included.
    fn packages(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.0["packages"].as_array().into_iter().flatten().filter_map(|package| {
            let manifest = Path::new(package["manifest_path"].as_str()?);
            Some((package["name"].as_str()?, manifest.parent()?))
        })
    }

    fn guests(&self, names: &[String]) -> Result<Vec<Guest>> {
        let root = project_root();
        let guests = self.packages().filter_map(|(name, dir)| {
            let destination = match dir.strip_prefix(root).ok()?.iter().next()?.to_str()? {
                "transformers" => root.join("host/builtins"),
                "examples" if !dir.join("src/main.rs").exists() => dir.into(),
                "host" if dir.starts_with(root.join("host/tests")) => dir.into(),
                _ => return None,
            };
            Some(Guest { name: name.into(), file: destination.join(format!("{name}.wasm")) })
        });
        let mut guests = Vec::from_iter(guests);
        let known = Vec::from_iter(guests.iter().map(|guest| guest.name.as_str()));
        for name in names {
            ensure!(known.contains(&&**name), "no guest `{name}` among {}", known.join(", "));
        }
        guests.retain(|guest| names.is_empty() || names.contains(&guest.name));
        Ok(guests)
    }

    /// The folders that dependencies are unpacked in. Their names vary with the registry's mirror.
    fn crate_caches(&self) -> BTreeSet<&Path> {
        let outside = self.packages().filter(|(_, dir)| !dir.starts_with(project_root()));
        outside.filter_map(|(_, dir)| dir.parent()).collect()
    }

    /// Apart from the host's, so that neither build waits for the other's lock.
    fn build_dir(&self) -> PathBuf {
        Path::new(self.0["target_directory"].as_str().unwrap_or("target")).join("guests")
    }
}

struct Compiler {
    /// Empty for the programs on the `PATH`.
    bin: PathBuf,
    sysroot: PathBuf,
    commit: String,
    is_pinned: bool,
}

impl Compiler {
    fn find() -> Result<Self> {
        let bin = Tool::GUEST_RUST.bin().unwrap_or_default();
        let rustc = |argument| stdout_of(Command::new(bin.join("rustc")).arg(argument));
        let sysroot = PathBuf::from(rustc("--print=sysroot")?.trim_end());
        ensure!(
            sysroot.join("lib/rustlib").join(TARGET).is_dir(),
            "this compiler lacks the {TARGET} target\n  hint: run `rustup target add {TARGET}`, \
             or `cargo xtask tools rust-guest` for the pinned compiler"
        );
        let version = rustc("-vV")?;
        let field = |name| version.lines().find_map(|line| line.strip_prefix(name));
        Ok(Self {
            is_pinned: field("release: ") == Some(GUEST_RUST_VERSION),
            commit: field("commit-hash: ").unwrap_or_default().into(),
            bin,
            sysroot,
        })
    }

    fn build(&self, name: &str, workspace: &Workspace) -> Result<Vec<u8>> {
        let mut cargo = self.cargo("rustc", workspace)?;
        cargo.args(["--crate-type=cdylib", "--package", name]);
        ensure!(cargo.status().context("cannot run cargo")?.success(), "{name} does not compile");

        let folder = workspace.build_dir().join(TARGET).join("guest");
        let module = fs::read(folder.join(name.replace('-', "_") + ".wasm"))?;
        let encoder = ComponentEncoder::default().validate(true).module(&module);
        encoder?.encode().with_context(|| format!("cannot make a component of {name}"))
    }

    /// A native run of clippy does not see `script`, nor the SDK's side of the interface.
    fn clippy(&self, guests: &[Guest], workspace: &Workspace) -> Result<()> {
        let mut cargo = self.cargo("clippy", workspace)?;
        cargo.args(guests.iter().flat_map(|guest| ["--package", &guest.name]));
        let status = cargo.args(["--", "-D", "warnings"]).status().context("cannot run cargo")?;
        ensure!(status.success(), "clippy found fault with a guest");
        Ok(())
    }

    fn cargo(&self, subcommand: &str, workspace: &Workspace) -> Result<Command> {
        let mut cargo = Command::new(self.bin.join("cargo"));
        cargo.args([subcommand, "--quiet", "--lib", "--profile=guest", "--target", TARGET]);
        // The caller's profile overrides would change the bytes.
        let variables = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for variable in variables.filter(|name| name.starts_with("CARGO_PROFILE_")) {
            cargo.env_remove(variable);
        }
        // Cargo must find this compiler's own clippy, before the one in its home.
        let path = env::var_os("PATH").unwrap_or_default();
        let own = self.is_pinned.then(|| self.bin.clone());
        cargo.env("PATH", env::join_paths(own.into_iter().chain(env::split_paths(&path)))?);
        cargo.env("RUSTC", self.bin.join("rustc")).env("CARGO_INCREMENTAL", "0");
        let flags = FLAGS.map(String::from).into_iter().chain(self.remapping(workspace));
        cargo.env("CARGO_ENCODED_RUSTFLAGS", Vec::from_iter(flags).join("\x1f"));
        let dir = workspace.build_dir();
        cargo.env("CARGO_TARGET_DIR", &dir).env("CARGO_BUILD_BUILD_DIR", &dir);
        cargo.current_dir(project_root());
        Ok(cargo)
    }

    /// Flags that keep this machine's paths out of the panic messages.
    fn remapping(&self, workspace: &Workspace) -> Vec<String> {
        // Where the standard library's source is installed, rustc names that copy.
        let library = self.sysroot.join("lib/rustlib/src/rust");
        let own = [(project_root(), "/kfx".into()), (&library, format!("/rustc/{}", self.commit))];
        let caches = workspace.crate_caches().into_iter().map(|dir| (dir, "/crates".into()));
        let flags = own.into_iter().chain(caches);
        flags.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect()
    }
}
