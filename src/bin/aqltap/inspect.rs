//! `aqltap inspect`: lists the targets and kernels of a file.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use aqltap_codeobj::files::{self, Container, Kernel};
use aqltap_codeobj::{CodeObject, Error};
use aqltap_report::files::PendingFiles;
use aqltap_report::text::{count, printable};
use serde::Serialize;

use crate::code_files::{is_wanted, map_file};
use crate::print::write_json;

#[derive(clap::Args)]
pub struct Args {
    /// Code objects, offload bundles, or host programs or libraries
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// List only the code objects for this target, such as gfx90a or gfx90a:xnack-
    #[arg(long)]
    target: Vec<String>,

    /// Also save each code object in this folder, under the name that `run --replace-code` looks for
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Object {
    file: String,
    name: String,
    target: String,
    version: u8,
    bytes: usize,
    patched_with: Option<String>,
    kernels: Vec<Kernel>,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let mut objects = Vec::new();
    for path in &args.files {
        let file = map_file(path)?;
        let mut read = || {
            Container::parse(&file)?.for_each(|bytes| {
                objects.extend(describe(path, bytes, &args)?);
                anyhow::Ok(())
            })
        };
        read().with_context(|| printable(&path.to_string_lossy()).into_owned())?;
    }
    ensure!(
        !objects.is_empty(),
        "found no code object{}",
        if args.target.is_empty() {
            ""
        } else {
            " for that target"
        }
    );

    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        write_json(&mut out, &serde_json::json!({ "code_objects": objects }))?;
    } else {
        objects
            .iter()
            .try_for_each(|object| object.print(&mut out))?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn describe(path: &Path, bytes: &[u8], args: &Args) -> Result<Option<Object>> {
    let name = aqltap_codeobj::file_name(bytes);
    let object = match CodeObject::parse(bytes) {
        // A code object that aqltap cannot read, such as one for a newer GPU, gets only a warning,
        // so that the rest of the library is still listed.
        Err(error @ Error::Unsupported(_)) => {
            let warning = format!("{}: {name} is left out: {error}", path.display());
            crate::say(format_args!("warning: {}", printable(&warning)));
            return Ok(None);
        }
        object => object?,
    };
    if !is_wanted(&object.target_id(), &args.target) {
        return Ok(None);
    }
    if let Some(folder) = &args.extract {
        // An extracted file that exists already is kept, because the user may have edited it for
        // `--replace-code`.
        let copy = folder.join(&name);
        if !copy.exists() {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the folder {}", folder.display()))?;
            let pending = PendingFiles::default();
            pending.write(&copy, bytes)?;
            pending.commit()?;
        }
    }
    Ok(Some(Object {
        file: path.display().to_string(),
        name,
        target: object.target_id(),
        version: object.version(),
        bytes: bytes.len(),
        patched_with: object.patched_with()?,
        kernels: files::kernels(&object)?,
    }))
}

impl Object {
    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let Self {
            name,
            target,
            version,
            bytes,
            ..
        } = self;
        let (file, target) = (printable(&self.file), printable(target));
        let kernels = count(self.kernels.len() as u64, "kernel");
        writeln!(
            out,
            "{file}: {name} for {target}, version {version}, {bytes} bytes, {kernels}"
        )?;
        if let Some(rules) = &self.patched_with {
            writeln!(out, "  patched with {}", printable(rules))?;
        }
        if !self.kernels.is_empty() {
            writeln!(
                out,
                "  SGPRs  VGPRs  AGPRs     LDS  Scratch  Kernarg  Wave  Kernel"
            )?;
        }
        for kernel in &self.kernels {
            let Kernel {
                sgprs,
                vgprs,
                agprs,
                lds_bytes,
                kernarg_bytes,
                wavefront_size,
                ..
            } = kernel;
            let scratch = format!(
                "{}{}",
                kernel.scratch_bytes,
                if kernel.dynamic_stack { "+" } else { "" }
            );
            let name = printable(&kernel.name);
            writeln!(
                out,
                "  {sgprs:5}  {vgprs:5}  {agprs:5}  {lds_bytes:6}  {scratch:>7}  {kernarg_bytes:7}  {wavefront_size:4}  {name}"
            )?;
        }
        Ok(())
    }
}
