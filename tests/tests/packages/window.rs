use usher_tests::desktop::{Desktop, Window};
use usher_tests::registry::Release;

use crate::{running, unlocked};

#[test]
fn a_server_is_locked_updated_and_taken_back_from_its_page() {
    let (mut sandbox, registry) = unlocked("uvx");
    let _desktop = Desktop::start(&mut sandbox);
    let window = Window::launch(&sandbox);
    window.click("Servers");
    window.click("demo");
    registry.state().is_down = true;
    window.click("Lock");
    window.shows("It is not locked, because");
    registry.state().is_down = false;
    window.click("Edit");
    window.click("Save");
    window.shows("demo is locked at 1.0.0");
    registry.publish(Release { tools: vec!["version", "wipe"], ..Release::new("demo", "1.1.0") });
    window.click("Check for updates");
    window.shows("1.1.0 waits for you");
    window.click("Update to 1.1.0");
    window.shows("demo is locked at 1.1.0");
    assert_eq!(running(&sandbox), "1.1.0 with 1.0.0");
    window.click("Go back to 1.0.0");
    window.shows("demo is back at 1.0.0");
    assert_eq!(running(&sandbox), "1.0.0 with 1.0.0");
}
