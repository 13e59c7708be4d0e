// Shared with the build script, which writes the tables.

pub const EMPTY: u32 = u32::MAX;

/// The slots where `token` may be, in the order to try them.
pub fn probes(token: &[u8], slots: usize) -> impl Iterator<Item = usize> + use<> {
    let fnv =
        token.iter().fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let first = fnv as usize % slots;
    (first..slots).chain(0..first)
}
