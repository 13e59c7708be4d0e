//! In a debug build, `USHER_UI_DIR` names a folder to read the pages from, so that a change to them
//! needs only a reload.

use std::borrow::Cow;
use std::path::PathBuf;

use tauri::utils::assets::{AssetKey, AssetsIter, CspHash};
use tauri::{Assets, Context, Wry};

struct Folder(PathBuf);

pub fn serve_if_asked(mut context: Context) -> Context {
    if let Some(folder) = std::env::var_os("USHER_UI_DIR") {
        context.set_assets(Box::new(Folder(folder.into())));
    }
    context
}

impl Assets<Wry> for Folder {
    fn get(&self, key: &AssetKey) -> Option<Cow<'_, [u8]>> {
        let name = std::path::Path::new(key.as_ref()).file_name()?;
        std::fs::read(self.0.join(name)).ok().map(Cow::Owned)
    }

    fn iter(&self) -> Box<AssetsIter<'_>> {
        Box::new(std::iter::empty())
    }

    fn csp_hashes(&self, _: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
        Box::new(std::iter::empty())
    }
}
