//! Values longer than one keyring entry, which on Windows holds 2,560 bytes.
//!
//! The parts are named after the value's fingerprint and written first; then the main entry is
//! pointed at them. A crash at any step leaves the old value or the new one, never a mixture.

use super::{Entries, fingerprint, place};
use crate::Error;

/// Opens a main entry that points at parts. A whole value is JSON, so it never starts this way.
const POINTER: &str = "parts ";

pub(super) fn read(entries: &impl Entries, account: &str) -> Result<Option<Vec<u8>>, Error> {
    let mut main = entries.read(account)?;
    loop {
        let Some(parts) = main.as_deref().and_then(|main| part_names(account, main)) else { return Ok(main) };
        let found: Result<Option<Vec<_>>, _> = parts.iter().map(|part| entries.read(part)).collect();
        if let Some(found) = found? {
            return Ok(Some(found.concat()));
        }
        // Readers take no lock, so a writer may have replaced the parts meanwhile.
        let current = entries.read(account)?;
        if current == main {
            return Err(Error::Damaged { place: place(account), cause: "a part is missing".to_owned() });
        }
        main = current;
    }
}

pub(super) fn write<E: Entries>(entries: &E, account: &str, bytes: &[u8]) -> Result<(), Error> {
    let old_parts = current_parts(entries, account)?;
    let mut new_parts = Vec::new();
    if bytes.len() <= E::MAX_BYTES {
        entries.write(account, bytes)?;
    } else {
        let chunks = bytes.chunks(E::MAX_BYTES);
        let pointer = format!("{POINTER}{} {}", fingerprint(bytes), chunks.len());
        new_parts = part_names(account, pointer.as_bytes()).unwrap_or_default();
        new_parts.iter().zip(chunks).try_for_each(|(part, chunk)| entries.write(part, chunk))?;
        entries.write(account, pointer.as_bytes())?;
    }
    old_parts.iter().filter(|part| !new_parts.contains(part)).try_for_each(|part| entries.delete(part))
}

pub(super) fn delete(entries: &impl Entries, account: &str) -> Result<(), Error> {
    let parts = current_parts(entries, account)?;
    entries.delete(account)?;
    parts.iter().try_for_each(|part| entries.delete(part))
}

fn current_parts(entries: &impl Entries, account: &str) -> Result<Vec<String>, Error> {
    Ok(entries.read(account)?.and_then(|main| part_names(account, &main)).unwrap_or_default())
}

fn part_names(account: &str, main: &[u8]) -> Option<Vec<String>> {
    let (fingerprint, count) = str::from_utf8(main).ok()?.strip_prefix(POINTER)?.split_once(' ')?;
    Some((0..count.parse::<u16>().ok()?).map(|index| format!("{account}-{fingerprint}-{index}")).collect())
}

#[cfg(test)]
mod tests {
    use std::{
        cell::{Cell, RefCell},
        collections::BTreeMap,
    };

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// A keyring with small entries, which fails once `writes_left` runs out.
    #[derive(Default)]
    struct Small {
        entries: RefCell<BTreeMap<String, Vec<u8>>>,
        writes_left: Cell<Option<usize>>,
    }

    impl Entries for Small {
        const MAX_BYTES: usize = 64;

        fn read(&self, account: &str) -> Result<Option<Vec<u8>>, Error> {
            Ok(self.entries.borrow().get(account).cloned())
        }

        fn write(&self, account: &str, bytes: &[u8]) -> Result<(), Error> {
            assert!(bytes.len() <= Self::MAX_BYTES);
            if let Some(left) = self.writes_left.get() {
                self.writes_left.set(Some(left.checked_sub(1).ok_or(Error::Locked)?));
            }
            self.entries.borrow_mut().insert(account.to_owned(), bytes.to_vec());
            Ok(())
        }

        fn delete(&self, account: &str) -> Result<(), Error> {
            self.entries.borrow_mut().remove(account);
            Ok(())
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn values_of_any_length_round_trip_and_leave_no_parts(
            values in prop::collection::vec("\\{[aé🔑]{0,200}", 1..5),
        ) {
            let keyring = Small::default();
            for value in values.iter().flat_map(|value| [value, value]) {
                write(&keyring, "a", value.as_bytes()).unwrap();
                prop_assert_eq!(read(&keyring, "a").unwrap().unwrap(), value.as_bytes());
            }
            delete(&keyring, "a").unwrap();
            prop_assert!(keyring.entries.borrow().is_empty());
        }

        #[test]
        fn an_interrupted_write_keeps_the_old_value(
            old in "\\{a{0,300}", new in "\\{b{0,300}", writes in 0..6usize,
        ) {
            let keyring = Small::default();
            write(&keyring, "a", old.as_bytes()).unwrap();
            keyring.writes_left.set(Some(writes));
            let expected = if write(&keyring, "a", new.as_bytes()).is_ok() { new } else { old };
            prop_assert_eq!(read(&keyring, "a").unwrap().unwrap(), expected.as_bytes());
        }
    }

    #[test]
    fn a_lost_part_is_damage_and_not_absence() {
        let keyring = Small::default();
        write(&keyring, "a", &[b'{'; 200]).unwrap();
        keyring.entries.borrow_mut().pop_last();
        assert!(matches!(read(&keyring, "a"), Err(Error::Damaged { .. })));
    }
}
