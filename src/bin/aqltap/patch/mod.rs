//! `aqltap patch`: inserts instructions into the kernels of a file.

mod report;
mod rule_words;

use std::fs;
use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use aqltap_codeobj::files::{Container, Format};
use aqltap_codeobj::{CodeObject, Error, Rules};
use aqltap_report::files::{self, PendingFiles};

use crate::code_files::{is_wanted, map_file};
use report::Changed;

const EXAMPLES: &str = "\
WHERE is `entry`, an address (0x1a40), an offset into the kernel (+0x40), or a class:
memory, vmem, smem, lds, valu, matrix, salu, branch, barrier or all.

Examples:
  aqltap patch in.co -o out.co --wait-after-memory --kernel gemm --sites 0..40
  aqltap patch in.co -o out.co --nops 4 --before matrix --trap +0x40
  aqltap patch libfoo.so -o patched --wmma-hazard && aqltap run --replace-code patched -- ./app";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "aqltap patch <IN> -o <OUT> [OPTIONS] <RULE>...")]
pub struct Args {
    /// A code object, an offload bundle, or a host program or library
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// The patched file. For a host file, a folder of code objects for `run --replace-code`
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// Where to write the sites and the old-to-new addresses [default: OUT.map.json]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,

    /// Patch only the code objects for this target, such as gfx90a or gfx90a:xnack-
    #[arg(long)]
    target: Vec<String>,

    /// Print a line for each code object, but none for each site
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    rules: rule_words::RuleWords,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let rules = &args.rules.0;
    let file = map_file(&args.input)?;
    let mut patcher = Patcher {
        rules,
        targets: &args.target,
        changed: Vec::new(),
    };
    // The outputs are written under temporary names, and get their final names only once every code
    // object is patched.
    let pending = patcher
        .write_patched(&file, &args)
        .with_context(|| args.input.display().to_string())?;
    let changed = patcher.changed;

    // If every code object had these patches already, no map is written. This run knows nothing of
    // the original's addresses, and would overwrite the map that does.
    if let Some(path) =
        map_path(&args).filter(|_| !changed.iter().all(|object| object.already_patched))
    {
        let input = fs::canonicalize(&args.input)?;
        let target = files::target(&path).ok().flatten();
        let clashes = target.is_some_and(|map| map == input || pending.writes_to(&map));
        ensure!(
            !clashes,
            "the map would overwrite {}; choose another with `--map FILE`",
            path.display()
        );
        report::write_map(pending.create(&path)?, rules, &changed)?;
    }
    pending.commit()?;

    report::warn(rules, &changed);
    report::print(BufWriter::new(io::stdout().lock()), &changed, args.quiet)?;
    Ok(ExitCode::SUCCESS)
}

/// Where the map of old to new addresses is written. Without `--map` it goes beside the output, and
/// there is none if the output is a device or a pipe.
fn map_path(args: &Args) -> Option<PathBuf> {
    let beside = || {
        args.output
            .components()
            .as_path()
            .with_added_extension("map.json")
    };
    let is_stream = matches!(files::target(&args.output), Ok(None));
    args.map.clone().or_else(|| (!is_stream).then(beside))
}

struct Patcher<'a> {
    rules: &'a Rules,
    targets: &'a [String],
    changed: Vec<Changed>,
}

impl Patcher<'_> {
    fn write_patched(&mut self, file: &[u8], args: &Args) -> Result<PendingFiles> {
        let container = Container::parse(file)?;
        let pending = PendingFiles::default();
        if container.format() == Format::HostFile {
            // The code objects inside a host program cannot grow in place, so the patched ones go
            // into a folder, from which `run --replace-code` loads them.
            container.for_each(|object| {
                if let Some((name, bytes)) = self.patch(object)? {
                    let folder = &args.output;
                    fs::create_dir_all(folder)
                        .with_context(|| format!("cannot make the folder {}", folder.display()))?;
                    pending.write(&folder.join(name), &bytes)?;
                }
                anyhow::Ok(())
            })?;
        } else {
            let mut patch = |object: &[u8]| {
                anyhow::Ok(
                    self.patch(object)?
                        .map_or_else(|| object.to_vec(), |(_, bytes)| bytes),
                )
            };
            let mut bytes = if container.format() == Format::CodeObject {
                patch(file)?
            } else {
                Vec::new()
            };
            for bundle in container.bundles() {
                bytes.extend(bundle?.rewrite(&mut patch)?);
            }
            pending.write(&args.output, &bytes)?;
        }
        let wanted = if self.targets.is_empty() {
            "an AMD GPU".to_owned()
        } else {
            self.targets.join(" or ")
        };
        ensure!(
            !self.changed.is_empty(),
            "it has no code object for {wanted}; `aqltap inspect` lists what it has"
        );
        Ok(pending)
    }

    /// Patches one code object, and returns the original's file name with the patched bytes.
    /// Returns `None` if `--target` leaves the code object out.
    fn patch(&mut self, bytes: &[u8]) -> Result<Option<(String, Vec<u8>)>> {
        let target = match CodeObject::parse(bytes) {
            Err(Error::Unsupported(_)) if !self.targets.is_empty() => return Ok(None),
            object => object?.target_id(),
        };
        if !is_wanted(&target, self.targets) {
            return Ok(None);
        }
        let name = aqltap_codeobj::file_name(bytes);
        let patched = aqltap_codeobj::patch(bytes, self.rules)
            .with_context(|| format!("{name} for {target}"))?;
        self.changed.push(Changed {
            name: name.clone(),
            target,
            already_patched: patched.already_patched,
            candidates: patched.candidates,
            sites: patched.sites,
            moved: patched.moved,
            warnings: patched.warnings,
        });
        Ok(Some((name, patched.bytes.into_owned())))
    }
}
