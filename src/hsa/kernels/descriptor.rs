//! Reading a kernel's register counts from the 64-byte descriptor that its kernel object points to.

use aqltap_trace::model;

// The byte offsets in a descriptor of `COMPUTE_PGM_RSRC3`, `COMPUTE_PGM_RSRC1` and the kernel's
// code properties.
const RSRC3: usize = 44;
const RSRC1: usize = 48;
const PROPERTIES: usize = 56;

/// The bit of the code properties that says that the kernel runs in waves of 32 work-items.
const WAVE32: u32 = 1 << 10;
/// The field of `RSRC1` that holds one less than the number of blocks of vector registers.
const VGPR_BLOCKS_MASK: u32 = 0x3f;
// The next field of `RSRC1` counts blocks of scalar registers.
const SGPR_BLOCKS_SHIFT: u32 = 6;
const SGPR_BLOCKS_MASK: u32 = 0xf;
/// The field of `RSRC3` that says where the accumulators begin among the vector registers. It holds
/// one less than the number of groups of four registers that come before them.
const ACCUM_OFFSET_MASK: u32 = 0x3f;
/// From gfx10 on, every wave gets this many scalar registers, whatever its descriptor says.
const SGPRS_FROM_GFX10: u32 = 128;

/// Fills in the register counts and wave size of `kernel` from its `descriptor`. What the fields
/// mean depends on `target`, the GPU that the kernel was built for, such as `gfx90a`.
pub(super) fn read_registers(descriptor: &[u8; 64], target: &str, kernel: &mut model::Kernel) {
    let word = |offset: usize| u32::from_le_bytes(descriptor.as_chunks().0[offset / 4]);
    let vgpr_blocks = (word(RSRC1) & VGPR_BLOCKS_MASK) + 1;
    let sgpr_blocks = word(RSRC1) >> SGPR_BLOCKS_SHIFT & SGPR_BLOCKS_MASK;
    // A target's name has three characters after `gfx` up to gfx9, and four from gfx10 on.
    let from_gfx10 = target.len() >= "gfx1010".len();
    // On these GPUs, ordinary vector registers and accumulators share one register file.
    let one_register_file = ["gfx90a", "gfx94", "gfx95"]
        .iter()
        .any(|name| target.starts_with(name));

    kernel.wave_size = if from_gfx10 && word(PROPERTIES) & WAVE32 != 0 {
        32
    } else {
        64
    };
    kernel.sgprs = if from_gfx10 {
        SGPRS_FROM_GFX10
    } else {
        (sgpr_blocks / 2 + 1) * 16
    };
    if one_register_file {
        kernel.vgprs = ((word(RSRC3) & ACCUM_OFFSET_MASK) + 1) * 4;
        kernel.accum_vgprs = (vgpr_blocks * 8).saturating_sub(kernel.vgprs);
    } else {
        // A wave on gfx125x can address four times as many vector registers as on other GPUs, and
        // its descriptor counts them in blocks of twice the size.
        let block = if target.starts_with("gfx125") { 8 } else { 4 };
        kernel.vgprs = vgpr_blocks * block * if kernel.wave_size == 32 { 2 } else { 1 };
        // gfx908 keeps its accumulators in a second register file, and gives a kernel as many of
        // them as it has ordinary vector registers.
        kernel.accum_vgprs = if target == "gfx908" { kernel.vgprs } else { 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_fields_mean_different_counts_on_each_family() {
        let mut descriptor = [0; 64];
        descriptor[RSRC1] = 4 | 2 << 6;
        descriptor[RSRC3] = 5;
        descriptor[PROPERTIES + 1] = (WAVE32 >> 8) as u8;
        let read = |target| {
            let mut kernel = model::Kernel::default();
            read_registers(&descriptor, target, &mut kernel);
            (
                kernel.vgprs,
                kernel.accum_vgprs,
                kernel.sgprs,
                kernel.wave_size,
            )
        };
        assert_eq!(read("gfx906"), (20, 0, 32, 64));
        assert_eq!(read("gfx908"), (20, 20, 32, 64));
        assert_eq!(read("gfx90a"), (24, 16, 32, 64));
        assert_eq!(read("gfx942"), (24, 16, 32, 64));
        assert_eq!(read("gfx1100"), (40, 0, 128, 32));
        assert_eq!(read("gfx1250"), (80, 0, 128, 32));
    }
}
