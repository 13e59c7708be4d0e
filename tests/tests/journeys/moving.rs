//! From one computer's keyring to another's.

use usher_tests::desktop::{Desktop, Window};
use usher_tests::{Sandbox, assert_has, files_under};

use crate::{CURSOR, TOKEN, click_through, cursor, has_token, settled};

const PASSPHRASE: &str = "correct horse battery";

#[test]
fn a_new_computers_first_screen_unpacks_an_export_and_connects_its_host() {
    let (old, desktop) = settled();
    let window = Window::launch(&old);
    click_through(&window, &["Settings", "Export"]);
    window.type_into("Passphrase", PASSPHRASE);
    window.type_into("The same again", &format!("{PASSPHRASE}\n"));
    window.shows("Exported 1 server and 1 secret");
    drop((window, desktop));
    let is_export = |file: &std::path::PathBuf| file.extension().is_some_and(|it| it == "age");
    let file = files_under(&old.home()).into_iter().find(is_export).unwrap();

    let mut new = Sandbox::new();
    let _desktop = Desktop::start(&mut new);
    new.write(CURSOR, "{}");
    let window = Window::launch(&new);
    window.click("Unpack an export");
    window.type_into("File", file.to_str().unwrap());
    window.type_into("Passphrase", &format!("{PASSPHRASE}\n"));
    window.click("Unpack");
    window.shows("Unpacked 1 new server and 1 secret");
    click_through(&window, &["Connect", "Apply", "Done", "Servers", "notes"]);
    window.shows("if all were loaded");
    assert_has!(new.read(CURSOR), "\"serve\"");
    assert!(has_token(&mut cursor(&new), TOKEN));
    assert!(new.files_holding(TOKEN).is_empty());
}
