//! Writes a file inside a distribution. Through the share, a file that only its owner may read would come out readable
//! by everyone, and a link would be replaced.

use std::io;

use super::probe::in_shell;
use crate::Machine;

/// Takes the file, its new size, and whether it is to be made. The next write clears a draft that a kill has left.
const WRITE: &str = r#"set -e; umask 077
mkdir -p "$(dirname "$1")"; file=$(readlink -f "$1"); draft="$(dirname "$file")/.usher-$(basename "$file")"
trap 'rm -f "$draft"' EXIT; rm -f "$draft"
if [ -e "$file" ] && [ "$3" = true ]; then echo "it is there, and Windows cannot read it" >&2; exit 1; fi
if [ -e "$file" ]; then cp -p "$file" "$draft"; fi
cat > "$draft"; [ "$(wc -c < "$draft")" -eq "$2" ]; sync "$draft"; mv "$draft" "$file""#;

/// Replaces the file in one step, keeping its permissions.
pub fn write(machine: &Machine, distro: &str, file: &str, content: &[u8], is_new: bool) -> io::Result<()> {
    in_shell(machine, distro, WRITE, &[file, &content.len().to_string(), &is_new.to_string()], content)
        .map(drop)
}
