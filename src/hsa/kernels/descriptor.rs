//! Register counts, from the 64-byte descriptor that a kernel object points to.

use aqltap_trace::model;

const RSRC3: usize = 44;
const RSRC1: usize = 48;
const PROPERTIES: usize = 56;
const WAVE32: u32 = 1 << 10;

/// Fills in what `descriptor` says of a kernel built for `target`, such as `gfx90a`.
pub(super) fn read_registers(descriptor: &[u8; 64], target: &str, kernel: &mut model::Kernel) {
    let word = |offset: usize| u32::from_le_bytes(descriptor.as_chunks().0[offset / 4]);
    let (vgpr_blocks, sgpr_blocks) = ((word(RSRC1) & 63) + 1, word(RSRC1) >> 6 & 15);
    // Three digits follow `gfx` up to gfx9, and four from gfx10 on.
    let from_gfx10 = target.len() >= "gfx1010".len();
    let one_register_file = ["gfx90a", "gfx94", "gfx95"]
        .iter()
        .any(|name| target.starts_with(name));

    kernel.wave_size = if from_gfx10 && word(PROPERTIES) & WAVE32 != 0 {
        32
    } else {
        64
    };
    kernel.sgprs = if from_gfx10 {
        128
    } else {
        (sgpr_blocks / 2 + 1) * 16
    };
    if one_register_file {
        kernel.vgprs = ((word(RSRC3) & 63) + 1) * 4;
        kernel.accum_vgprs = (vgpr_blocks * 8).saturating_sub(kernel.vgprs);
    } else {
        // gfx125x addresses four times as many, in blocks of twice the size.
        let block = if target.starts_with("gfx125") { 8 } else { 4 };
        kernel.vgprs = vgpr_blocks * block * if kernel.wave_size == 32 { 2 } else { 1 };
        // gfx908 has a second file, allocated in step with the first.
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
