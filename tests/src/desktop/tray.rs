//! Reads and clicks the app's real tray menu over D-Bus, as a panel does.

use super::{ask_bus, dbus};
use crate::processes::Owned;
use crate::{Sandbox, eventually};

const WATCHER: &str = "org.kde.StatusNotifierWatcher";
const MENU: &str = "/org/ayatana/NotificationItem/tray_icon_tray_app_usher/Menu";

pub struct Tray<'a> {
    sandbox: &'a Sandbox,
    _panel: Owned,
}

impl<'a> Tray<'a> {
    /// Stands in for a panel, so that the app knows that its icon is seen.
    pub fn provide(sandbox: &'a Sandbox) -> Self {
        let panel =
            Owned::spawn(sandbox.command("dbus-test-tool").args(["echo", &format!("--name={WATCHER}")]));
        eventually("the panel is there", || ask_bus(sandbox, "NameHasOwner", &[WATCHER]).contains("true"));
        Self { sandbox, _panel: panel }
    }

    /// The bus name that has the menu, and the id of the item whose label starts so.
    fn find(&self, label: &str) -> Option<(String, String)> {
        let names = ask_bus(self.sandbox, "ListNames", &[]);
        let mut names: Vec<_> = names.split('\'').filter(|name| name.starts_with(':')).collect();
        let app = format!("(uint32 {},)\n", super::app_pid(self.sandbox));
        names.retain(|name| ask_bus(self.sandbox, "GetConnectionUnixProcessID", &[name]) == app);
        names.into_iter().find_map(|name| {
            let layout =
                dbus(self.sandbox, name, MENU, "com.canonical.dbusmenu.GetLayout", &["0", "-1", "[]"]).stdout;
            let item = layout.split("<(").find(|item| item.contains(&format!("'label': <'{label}")))?;
            Some((name.to_owned(), item.split(',').next()?.to_owned()))
        })
    }

    pub fn shows(&self, label: &str) {
        eventually(&format!("the tray shows {label}"), || self.find(label).is_some());
    }

    /// A menu that was rebuilt meanwhile refuses the old id, and is then read again.
    pub fn click(&self, label: &str) {
        eventually(&format!("the tray's {label} is clicked"), || {
            self.find(label).is_some_and(|(name, id)| {
                dbus(self.sandbox, &name, MENU, "com.canonical.dbusmenu.Event", &[&id, "clicked", "<0>", "0"])
                    .code
                    == Some(0)
            })
        });
    }
}
