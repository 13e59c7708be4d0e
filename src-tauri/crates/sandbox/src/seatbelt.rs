//! The profile for macOS. Paths are its parameters, so none can be read as a rule.

use std::ffi::OsString;
use std::path::Path;

use crate::{Access, Files};

/// No Mach service here leads to the keychain, the pasteboard or Launch Services. `kern.procargs2`, which gives
/// other processes' variables, is not among the settings. `deny default` covers neither what is known of other processes
/// nor the two `fcntl` commands that change a file through a read-only descriptor.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(deny process-info* process-info-pidinfo)
(allow process-info* process-info-pidinfo (target same-sandbox))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd"))
(allow ipc-posix-sem)
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "net.routetable.") (sysctl-name-prefix "sysctl.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.maxfilesperproc" "kern.maxproc" "kern.ngroups"
    "kern.secure_kernel" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.trustd.agent"))
(allow system-socket (socket-domain AF_UNIX))
(deny system-fcntl (fcntl-command 80 110))
"#;
const READ: &str = "allow file-read* file-map-executable";
const WRITE: &str = "allow file-read* file-map-executable file-write*";

/// For `sandbox-exec`. `ports` are on this machine.
pub(crate) fn arguments(files: &Files, ports: &[u16]) -> Vec<OsString> {
    let mut rules: Vec<(&Path, &str, &str)> = Vec::new();
    for closed in &files.closed.paths {
        rules.push((closed, "deny file-read* file-write*", "subpath"));
        rules.push((closed, "allow file-read-metadata", "subpath"));
    }
    // `getcwd` opens the folder.
    let start = files.start.iter().filter(|folder| !files.closed.is_no_program(folder));
    rules.extend(start.map(|folder| (folder.as_path(), "allow file-read*", "literal")));
    for (path, access) in &files.granted {
        rules.push((path, if *access == Access::Write { WRITE } else { READ }, "subpath"));
        if *access == Access::Write {
            rules.push((path, "allow network-outbound", "literal"));
        }
    }
    for folder in &files.private {
        rules.push((folder, WRITE, "subpath"));
        rules.push((folder, "allow network-bind network-inbound network-outbound", "subpath"));
    }
    // The last rule that fits decides, so the innermost goes last.
    rules.sort_by_key(|(path, ..)| path.components().count());
    // Rules go by name, and a folder that was renamed would be out of their way.
    let above = files.closed.paths.iter().flat_map(|closed| closed.ancestors().skip(1));
    let pinned = above.chain(files.private.iter().map(AsRef::as_ref));
    rules.extend(pinned.map(|folder| (folder, "deny file-write-unlink", "literal")));

    let (mut profile, mut arguments) = (BASE.to_owned(), Vec::new());
    for (number, (path, action, filter)) in rules.into_iter().enumerate() {
        profile += &format!("({action} ({filter} (param \"P{number}\")))\n");
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        arguments.extend(["-D".into(), parameter]);
    }
    for port in ports {
        profile += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::files::tests::scene;

    #[test]
    fn a_closed_folder_overrules_the_one_around_it_and_no_path_is_in_the_profile() {
        let (_folder, home, files) = scene(&[], &[""]);
        let arguments: Vec<_> =
            arguments(&files, &[8080]).into_iter().map(|it| it.into_string().unwrap()).collect();
        let profile = arguments.last().unwrap();
        let position = |action: &str, path: &Path| {
            let names = arguments.iter().filter_map(|it| it.strip_suffix(&format!("={}", path.display())));
            names
                .filter_map(|name| profile.find(&format!("({action} (subpath (param \"{name}\")))")))
                .max()
                .unwrap()
        };
        let closing = position("deny file-read* file-write*", &home.join(".usher"));
        assert!(position(WRITE, &home) < closing && closing < position(WRITE, &home.join(".usher/private")));
        assert!(!profile.contains(home.to_str().unwrap()) && profile.contains("\"localhost:8080\""));
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
    }
}
