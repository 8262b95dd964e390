//! `--tool`: the user's own interceptors.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol};

use super::Environment;
use crate::{options, say};

#[derive(clap::Args)]
#[command(next_help_heading = "Your own tools")]
pub struct Tools {
    /// Load a tool written on aqltap.h, or built with export_tool!. It may be repeated: the first
    /// sees a packet first
    #[arg(
        long = "tool",
        env = options::TOOLS.name,
        value_name = "LIB",
        value_delimiter = ':'
    )]
    libraries: Vec<PathBuf>,
}

/// Which library loads a tool that the user names with `--tool`.
enum Loader {
    /// aqltap's tool library loads the tool, and adds its interceptors to its own chain.
    Aqltap,
    /// The HSA runtime loads the tool, and calls its `OnLoad`.
    Runtime,
}

impl Tools {
    /// Checks the user's tool libraries, and sets the variables that get them loaded. aqltap's own
    /// library must be in `HSA_TOOLS_LIB` already. The user's tools go after it, which is nearer
    /// the program, so that the trace shows the packets as the tools left them.
    pub(super) fn load(&self, environment: &mut Environment) -> Result<()> {
        let (mut ours, mut runtimes) = (Vec::new(), Vec::new());
        for library in &self.libraries {
            let context = || format!("cannot use {} as a tool", library.display());
            let absolute = path::absolute(library).with_context(context)?;
            match loader_of(&absolute).with_context(context)? {
                Loader::Aqltap => ours.push(absolute),
                Loader::Runtime => runtimes.push(absolute),
            }
        }
        let list = env::join_paths(ours).context("a tool's path cannot hold a colon")?;
        environment.set(options::TOOLS.name, list);
        for library in &runtimes {
            environment.add_tool(library);
        }
        Ok(())
    }
}

fn loader_of(library: &Path) -> Result<Loader> {
    if !fs::metadata(library)?.is_file() {
        bail!("it is not a file");
    }
    let bytes = fs::read(library)?;
    let Ok(elf) = ElfFile64::<LittleEndian>::parse(&*bytes) else {
        bail!(
            "it is not a shared library\n  Build it with `cc -shared -fPIC`, or as a Rust `cdylib`."
        );
    };
    let exports = |name| {
        elf.dynamic_symbols()
            .any(|symbol| !symbol.is_undefined() && symbol.name() == Ok(name))
    };
    if exports("aqltap_configure") || exports(aqltap::internal::JOIN_ENTRY.to_str()?) {
        Ok(Loader::Aqltap)
    } else if exports("OnLoad") {
        if exports("aqltap_attach") {
            say(format_args!(
                "aqltap: {library:?} was built with another release of aqltap, so it runs in a chain of its own, and the trace takes what it does for the program's"
            ));
        }
        Ok(Loader::Runtime)
    } else {
        bail!(
            "it exports no `aqltap_configure`\n  Include aqltap.h, which `aqltap lib --header` prints, and define that function."
        );
    }
}
