//! Options for what the program runs on, and how much is kept.

use anyhow::{Result, ensure};
use aqltap_trace::write::MIN_SIZE;

use super::{Environment, OptionGroup};
use crate::options;
use crate::{embedded, units};

#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
pub struct Recording {
    /// Run without a GPU. Kernels do not execute, and their times are modelled
    #[arg(long, env = "AQLTAP_SOFTWARE_GPU")]
    pub software_gpu: bool,

    /// Keep only the newest SIZE of each process's trace, as in 64M or 2G
    #[arg(long, env = options::MAX_SIZE.name, value_name = "SIZE", value_parser = max_size)]
    pub max_size: Option<u64>,

    /// Remove the folder's oldest finished traces and snapshots when all together take more than SIZE
    #[arg(long, env = "AQLTAP_MAX_FOLDER_SIZE", value_name = "SIZE", value_parser = max_size)]
    pub max_folder_size: Option<u64>,

    /// Fail if any record was lost, and not just overwritten under --max-size, even though the program succeeded. Also fail a load whose patch is refused
    #[arg(long, env = options::STRICT.name)]
    pub strict: bool,
}

fn max_size(text: &str) -> Result<u64, String> {
    match units::size(text)? {
        ..MIN_SIZE => Err(format!("a trace needs at least {}K", MIN_SIZE >> 10)),
        bytes => Ok(bytes),
    }
}

impl OptionGroup for Recording {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        ensure!(
            (self.max_folder_size).is_none_or(|folder| self.max_size <= Some(folder)),
            "--max-folder-size is less than --max-size, so not even one trace would fit"
        );
        environment.option(options::MAX_SIZE.name, self.max_size);
        environment.switch(options::STRICT.name, self.strict);
        environment.switch("AQLTAP_SOFTWARE_GPU", self.software_gpu);
        if self.software_gpu {
            environment.preload(&embedded::SOFTWARE_GPU.unpack()?);
            environment.switch(options::MODELLED_TIMES.name, true);
        }
        Ok(())
    }
}
