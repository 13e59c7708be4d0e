//! Lays out tiktoken's vocabularies as hash tables that the program reads in place.

use std::path::PathBuf;
use std::{env, fs};

include!("src/tokens/slot.rs");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/tokens/slot.rs");
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    for (name, source) in
        [("cl100k_base", tiktoken_rs::cl100k_base()?), ("o200k_base", tiktoken_rs::o200k_base()?)]
    {
        // The ordinary tokens' ranks have no gap, and one lies between them and the special tokens.
        let tokens: Vec<_> = (0..).map_while(|rank| source.decode_bytes(&[rank]).ok()).collect();
        let mut slots = vec![EMPTY; tokens.len() * 3 / 2];
        let mut starts = vec![0];
        for (rank, token) in (0..).zip(&tokens) {
            let free = probes(token, slots.len()).find(|&slot| slots[slot] == EMPTY).ok_or("no free slot")?;
            slots[free] = rank;
            starts.push(starts[rank as usize] + token.len() as u32);
        }
        let bytes = |numbers: Vec<u32>| numbers.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>();
        fs::write(folder.join(format!("{name}.slots")), bytes(slots))?;
        fs::write(folder.join(format!("{name}.starts")), bytes(starts))?;
        fs::write(folder.join(format!("{name}.text")), tokens.concat())?;
    }
    Ok(())
}
