//! The one window. Closing it destroys it, so that the tray alone holds no webview.

use tauri::window::Color;
use tauri::{AppHandle, Manager, Theme, Url, WebviewUrl, WebviewWindowBuilder};

use crate::desktop;

const LABEL: &str = "main";
/// The page's own dark background, so that it does not flash white while it loads.
const DARK: Color = Color(0x14, 0x16, 0x19, 0xff);

pub fn open(app: &AppHandle) {
    let app = app.clone();
    // On Windows, building a webview inside an event handler deadlocks.
    tauri::async_runtime::spawn_blocking(move || {
        if let Err(error) = show(&app) {
            eprintln!("cannot open the window: {error}");
        }
    });
}

fn show(app: &AppHandle) -> tauri::Result<()> {
    desktop::show_in_dock(app, true);
    if let Some(window) = app.get_webview_window(LABEL) {
        window.unminimize()?;
        return window.set_focus();
    }
    let window = WebviewWindowBuilder::new(app, LABEL, WebviewUrl::default())
        .title("Usher")
        .inner_size(1120.0, 760.0)
        .min_inner_size(560.0, 420.0)
        .prevent_overflow()
        .center()
        .on_navigation(is_own_page)
        .build()?;
    if window.theme()? == Theme::Dark {
        window.set_background_color(Some(DARK))?;
    }
    window.set_focus()
}

fn is_own_page(url: &Url) -> bool {
    url.scheme() == "tauri" || (cfg!(windows) && url.host_str() == Some("tauri.localhost"))
}
