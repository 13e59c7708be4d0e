//! Checks that Windows programs need no library that a clean Windows lacks. Running them cannot tell, since a
//! machine that builds them has every one.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::Object;

/// How the names begin of the compilers' runtimes, and of WebView2's loader.
const NOT_IN_WINDOWS: [&str; 8] =
    ["vcruntime", "msvcp1", "concrt", "vcomp", "libgcc", "libstdc++", "libwinpthread", "webview2loader"];

/// Those of Usher's that are in `folder`.
pub fn check(folder: &Path) -> Result<()> {
    for program in
        ["usher.exe", "usher-app.exe"].map(|name| folder.join(name)).iter().filter(|path| path.exists())
    {
        let bytes = std::fs::read(program)?;
        let imports = object::File::parse(&*bytes).and_then(|file| file.imports());
        let imports = imports.with_context(|| format!("cannot read what {} imports", program.display()))?;
        let mut libraries = BTreeSet::from_iter(
            imports.iter().map(|import| String::from_utf8_lossy(import.library()).to_lowercase()),
        );
        println!("{} imports {libraries:?}", program.display());
        libraries.retain(|library| NOT_IN_WINDOWS.iter().any(|start| library.starts_with(start)));
        ensure!(
            libraries.is_empty(),
            "{} needs {libraries:?}, which a clean Windows lacks. RUSTFLAGS must not replace the flags in \
             .cargo/config.toml",
            program.display()
        );
    }
    Ok(())
}
