//! Options that limit the program's share of each GPU.

use std::fs;

use crate::options::{self, CuMask, GroupName, Percent, Ranges, Size};
use anyhow::{Result, anyhow, bail, ensure};
use aqltap::BackEnd;
use aqltap::internal::Membership;

use super::{Environment, OptionGroup};
use crate::gpu;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The most memory to allocate on each GPU, as in 8G or 8192M
    #[arg(long, env = options::MEMORY_LIMIT.name, value_name = "SIZE")]
    memory_limit: Option<Size>,

    /// Share that memory with this user's other processes that give the same name
    #[arg(long, env = options::LIMIT_GROUP.name, value_name = "NAME")]
    limit_group: Option<GroupName>,

    /// Use only these compute units, as in '0-15, 32-47', or for each GPU '0:0-15; 1:16-31'
    #[arg(long, env = options::CU_MASK.name, value_name = "RANGES")]
    cu_mask: Option<CuMask>,

    /// Use only the first PERCENT of each GPU's compute units
    #[arg(long, env = options::CU_SHARE.name, value_name = "PERCENT")]
    cu_share: Option<Percent>,

    /// Keep each GPU busy for at most PERCENT of the time
    #[arg(long, env = options::GPU_TIME.name, value_name = "PERCENT")]
    gpu_time: Option<Percent>,
}

impl OptionGroup for Limits {
    fn configure(&self, environment: &mut Environment) -> Result<()> {
        if let Some(name) = &self.limit_group {
            ensure!(
                self.memory_limit.is_some(),
                "--limit-group shares a memory budget, so it needs --memory-limit"
            );
            Membership::join(name).map_err(|why| anyhow!("--limit-group: {why}"))?;
        }
        let back_end = environment
            .get(options::PROXY_QUEUE.name)
            .unwrap_or_default();
        ensure!(
            BackEnd::named(&back_end) == BackEnd::OwnRing || self.gpu_time.is_none(),
            "--gpu-time cannot work here: ROCP_PROXY_QUEUE chooses the runtime's intercept queue, \
             which cannot keep packets waiting without blocking the program. Unset it to use \
             aqltap's own ring."
        );
        // The HSA runtime runs some copies and fills on internal queues, which aqltap cannot mask.
        // Those queues obey only the runtime's own variable, `HSA_CU_MASK`.
        if let Some(mask) = self.mask_for_the_runtime(environment)?
            && environment.get("HSA_CU_MASK").is_none()
        {
            environment.set("HSA_CU_MASK", mask.to_string());
        }
        environment.option(options::MEMORY_LIMIT.name, self.memory_limit);
        environment.option(options::LIMIT_GROUP.name, self.limit_group.as_ref());
        environment.option(options::CU_MASK.name, self.cu_mask.as_ref());
        environment.option(options::CU_SHARE.name, self.cu_share);
        environment.option(options::GPU_TIME.name, self.gpu_time);
        Ok(())
    }
}

impl Limits {
    /// Checks `--cu-mask` or `--cu-share` against this machine's GPUs. Returns the choice as a
    /// value for `HSA_CU_MASK`, unless that value might not suit every GPU.
    fn mask_for_the_runtime(&self, environment: &Environment) -> Result<Option<CuMask>> {
        if self.cu_mask.is_none() && self.cu_share.is_none() {
            return Ok(None);
        }
        let (counts, in_pairs): (Vec<_>, Vec<_>) = compute_units(environment).into_iter().unzip();
        let (Some(&fewest), Some(&most)) = (counts.iter().min(), counts.iter().max()) else {
            return Ok(None);
        };
        let parts = match (&self.cu_mask, self.cu_share) {
            (Some(mask), None) => mask.0.clone(),
            (None, Some(share)) => vec![(None, Ranges::first(share.of_units(most)))],
            _ => bail!("give either --cu-mask or --cu-share: both choose compute units"),
        };
        if let Some((_, units)) = parts.iter().find(|(_, units)| units.last() >= most) {
            bail!(
                "--cu-mask names compute unit {}, but those of this machine's GPUs are 0-{}",
                units.last(),
                most - 1
            );
        }
        if !in_pairs.contains(&false) && !parts.iter().all(|(_, units)| units.has_pair()) {
            bail!(
                "--cu-mask leaves no compute unit: this machine's go in pairs, such as 0-1 and 2-3"
            );
        }
        let mut named = parts.iter().filter_map(|(gpus, _)| gpus.as_ref());
        if let Some(gpus) = named.find(|gpus| gpus.last() as usize >= counts.len()) {
            bail!(
                "--cu-mask names GPU {}, but this machine's are 0-{}",
                gpus.last(),
                counts.len() - 1
            );
        }
        let safe = fewest == most && parts.iter().all(|(_, units)| units.is_paired());
        // `HSA_CU_MASK` must name the GPUs that a mask is for. A mask for all GPUs names the first
        // 256, since the runtime skips the numbers of GPUs that it does not have.
        let named = |(gpus, units): (Option<Ranges>, _)| (gpus.or(Some(Ranges::first(256))), units);
        Ok(safe.then(|| CuMask(parts.into_iter().map(named).collect())))
    }
}

/// For each GPU, the number of its compute units, and whether they can be enabled only in pairs, as
/// from gfx10 on. The runtime is not started for this: the facts come from sysfs, or from the
/// software GPU's settings.
fn compute_units(environment: &Environment) -> Vec<(u32, bool)> {
    if environment.get("AQLTAP_SOFTWARE_GPU").is_some() {
        let gpus = environment.get("AQLTAP_SOFTGPU_GPUS");
        let gpus = gpus.and_then(|text| text.to_str()?.trim().parse::<u8>().ok());
        let target = environment.get("AQLTAP_SOFTGPU_TARGET").unwrap_or_default();
        let in_pairs = target.as_encoded_bytes().starts_with(b"gfx1");
        return vec![(aqltap_softgpu::COMPUTE_UNITS, in_pairs); gpus.unwrap_or(1).into()];
    }
    let nodes = fs::read_dir(gpu::NODES).into_iter().flatten().flatten();
    let counts = nodes.filter_map(|node| {
        let properties = fs::read_to_string(node.path().join("properties")).ok()?;
        let get = |name: &str| {
            let mut pairs = properties.lines().filter_map(|line| line.split_once(' '));
            pairs.find(|pair| pair.0 == name)?.1.parse::<u32>().ok()
        };
        let in_pairs = get("gfx_target_version").is_some_and(|version| version >= 100_000);
        Some((
            get("simd_count")?.checked_div(get("simd_per_cu")?)?,
            in_pairs,
        ))
    });
    counts.filter(|&(count, _)| count > 0).collect()
}
