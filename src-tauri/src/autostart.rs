//! Starting at login. Tauri's plugin for it leaves a path with a space unquoted, and from an elevated app
//! it registers Usher for every user of a Windows machine.

use auto_launch::{AutoLaunch, AutoLaunchBuilder, WindowsEnableMode};
use tauri::{AppHandle, Manager};

/// Starts with the tray alone.
pub const HIDDEN: &str = "--hidden";

/// A launch agent on macOS, a `Run` value on Windows, and a desktop entry on Linux.
pub fn entry(app: &AppHandle) -> auto_launch::Result<AutoLaunch> {
    // An AppImage is mounted somewhere else each time, and this gives the image itself.
    let program = usher_os::real_path(&tauri::process::current_binary(&app.env())?)?;
    AutoLaunchBuilder::new()
        .set_app_name(&app.package_info().name)
        .set_app_path(&written(&program.to_string_lossy(), std::env::consts::OS))
        .set_args(&[HIDDEN])
        .set_bundle_identifiers(&[&app.config().identifier])
        .set_windows_enable_mode(WindowsEnableMode::CurrentUser)
        .build()
}

/// Refuses a place that is gone by the next login.
pub fn enable(app: &AppHandle) -> Result<(), String> {
    let program = std::env::current_exe().map_err(|error| error.to_string())?;
    if cfg!(target_os = "macos") && is_passing(&program.to_string_lossy()) {
        return Err("drag Usher to Applications and open it from there first.".to_owned());
    }
    entry(app).and_then(|entry| entry.enable()).map_err(|error| error.to_string())
}

/// In its disk image, or in the random folder from which macOS runs a download that has not been moved.
fn is_passing(program: &str) -> bool {
    program.starts_with("/Volumes/Usher") || program.contains("/AppTranslocation/")
}

/// The library puts the path in each format as it is given.
fn written(path: &str, os: &str) -> String {
    match os {
        "macos" => path.replace('&', "&amp;").replace('<', "&lt;"),
        "windows" => format!("\"{path}\""),
        _ => {
            let quoted = path.replace('\\', r"\\\\").replace('%', "%%");
            let quoted = ['"', '`', '$'].iter().fold(quoted, |text, c| text.replace(*c, &format!(r"\\{c}")));
            format!("\"{quoted}\"")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_installed_app_starts_at_login() {
        let places = ["/Volumes/Usher 1", "/private/var/folders/x/T/AppTranslocation/1/d", "/Applications"];
        assert_eq!(places.map(|place| is_passing(&format!("{place}/Usher.app"))), [true, true, false]);
    }

    #[test]
    fn a_path_stays_one_word_in_each_format() {
        assert_eq!(written(r"C:\Users\A B\usher-app.exe", "windows"), r#""C:\Users\A B\usher-app.exe""#);
        assert_eq!(written("/R&D/Usher.app", "macos"), "/R&amp;D/Usher.app");
        assert_eq!(written("/my apps/100%/$x", "linux"), r#""/my apps/100%%/\\$x""#);
    }
}
