//! Shows the hub's status in the tray, and carries out what is clicked there.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::json;
use tauri::image::Image;
use tauri::menu::{CheckMenuItem, IsMenuItem, Menu, MenuItem, PredefinedMenuItem, Submenu};
use tauri::tray::{MouseButton, MouseButtonState, TrayIcon, TrayIconBuilder, TrayIconEvent};
use tauri::{AppHandle, Manager, Wry};
use tauri_plugin_dialog::{DialogExt, MessageDialogKind};
use tokio::time::{sleep, timeout};
use usher_link::status::{Health, Status};

use crate::hub::Hub;
use crate::menu::{self, Action, Item};
use crate::{desktop, window};

const ID: &str = "usher";
const IS_MAC: bool = cfg!(target_os = "macos");
/// The least time between two looks at the status.
const PAUSE: Duration = Duration::from_millis(250);
/// No event marks midnight, when today's figures start again.
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

/// Set by a click, which flips a check mark whether or not its action then succeeds.
struct IsStale(AtomicBool);

pub fn start(app: &AppHandle) {
    app.manage(IsStale(AtomicBool::new(false)));
    let build = || {
        TrayIconBuilder::with_id(ID)
            .icon_templated(icon(Health::Healthy)?)
            .menu(&build_menu(app, &[Item::Button("Open Usher", Action::Open)])?)
            .show_menu_on_left_click(!cfg!(windows))
            .on_menu_event(|app, event| {
                if let Ok(action) = serde_json::from_str(event.id.as_ref()) {
                    tauri::async_runtime::spawn(act(app.clone(), action));
                }
            })
            .on_tray_icon_event(|tray, event| {
                if let TrayIconEvent::Click {
                    button: MouseButton::Left,
                    button_state: MouseButtonState::Up,
                    ..
                } = event
                    && cfg!(windows)
                {
                    window::open(tray.app_handle());
                }
            })
            .build(app)
    };
    // On Linux the library panics when the system has no appindicator to load.
    if let Ok(Ok(tray)) = std::panic::catch_unwind(AssertUnwindSafe(build)) {
        tauri::async_runtime::spawn(follow(tray));
    }
}

pub fn is_visible(app: &AppHandle) -> bool {
    app.tray_by_id(ID).is_some() && desktop::has_tray_area()
}

async fn follow(tray: TrayIcon) {
    let app = tray.app_handle();
    let hub = app.state::<Arc<Hub>>();
    let (mut shown_items, mut shown_health) = (Vec::new(), Health::Healthy);
    loop {
        let status = hub.call::<Status>("status", &()).await.ok();
        let items = menu::items(status.as_ref());
        if app.state::<IsStale>().0.swap(false, Ordering::Relaxed) || items != shown_items {
            let _ = build_menu(app, &items).and_then(|menu| tray.set_menu(Some(menu)));
            let _ =
                tray.set_tooltip(status.as_ref().map(|status| format!("Usher\n{}", status.today.headline())));
            shown_items = items;
        }
        let health = status.as_ref().map_or(Health::NeedsAttention, Status::health);
        if std::mem::replace(&mut shown_health, health) != health {
            let _ = tray.set_icon_templated(icon(health).ok());
        }
        sleep(PAUSE).await;
        let _ = timeout(LONGEST_PAUSE, hub.news.notified()).await;
    }
}

async fn act(app: AppHandle, action: Action) {
    let hub = app.state::<Arc<Hub>>();
    let outcome = match action {
        Action::Open => return window::open(&app),
        Action::Quit => return app.exit(0),
        Action::Reload => hub.call::<IgnoredAny>("reload", &()).await,
        Action::SetPaused { name, paused } => {
            hub.call("setPaused", &json!({"name": name, "paused": paused})).await
        }
    };
    app.state::<IsStale>().0.store(true, Ordering::Relaxed);
    hub.news.notify_one();
    if let Err(why) = outcome {
        app.dialog().message(why).title("Usher").kind(MessageDialogKind::Error).show(|_| {});
    }
}

fn build_menu(app: &AppHandle, items: &[Item]) -> tauri::Result<Menu<Wry>> {
    let menu = Menu::new(app)?;
    items.iter().try_for_each(|item| menu.append(&*build_item(app, item)?))?;
    Ok(menu)
}

fn build_item(app: &AppHandle, item: &Item) -> tauri::Result<Box<dyn IsMenuItem<Wry>>> {
    let id = |action: &Action| json!(action).to_string();
    let no_key = None::<&str>;
    Ok(match item {
        Item::Text(text) => Box::new(MenuItem::new(app, text, false, no_key)?),
        Item::Separator => Box::new(PredefinedMenuItem::separator(app)?),
        Item::Button(label, action) => Box::new(MenuItem::with_id(app, id(action), label, true, no_key)?),
        Item::Toggle { label, is_on, action } => {
            Box::new(CheckMenuItem::with_id(app, id(action), label, true, *is_on, no_key)?)
        }
        Item::Submenu(label, items) => {
            let submenu = Submenu::new(app, label, true)?;
            items.iter().try_for_each(|item| submenu.append(&*build_item(app, item)?))?;
            Box::new(submenu)
        }
    })
}

/// The menu bar of macOS tints one-colour "template" images itself.
fn icon(health: Health) -> tauri::Result<Image<'static>> {
    Image::from_bytes(match (health, IS_MAC) {
        (Health::Healthy, false) => include_bytes!("../../icons/tray/healthy.png"),
        (Health::Paused, false) => include_bytes!("../../icons/tray/paused.png"),
        (Health::NeedsAttention, false) => include_bytes!("../../icons/tray/attention.png"),
        (Health::Healthy, true) => include_bytes!("../../icons/tray/healthy-template.png"),
        (Health::Paused, true) => include_bytes!("../../icons/tray/paused-template.png"),
        (Health::NeedsAttention, true) => include_bytes!("../../icons/tray/attention-template.png"),
    })
}
