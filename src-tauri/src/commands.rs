//! All that the window can ask of the shell. `ui/src/hub/shell.ts` is the other side.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use serde_json::value::RawValue;
use tauri::ipc::{Channel, Response};
use tauri::{AppHandle, State, Window};
use tauri_plugin_dialog::DialogExt;
use tokio::sync::oneshot;

use crate::autostart;
use crate::hub::Hub;

/// The window's calls that can be withdrawn, by the id that it gave them. Dropping a sender withdraws its call.
#[derive(Default)]
pub struct Calls(Mutex<HashMap<String, oneshot::Sender<()>>>);

impl Calls {
    /// A closed window cannot end its own sign-ins and trials.
    pub fn withdraw_all(&self) {
        self.0.lock().clear();
    }
}

#[tauri::command]
pub async fn call(
    hub: State<'_, Arc<Hub>>,
    calls: State<'_, Calls>,
    id: Option<String>,
    method: String,
    params: Value,
) -> Result<Response, String> {
    let answer = async {
        hub.call::<Box<RawValue>>(&method, &params).await.map(|reply| Response::new(reply.get().to_owned()))
    };
    let Some(id) = id else { return answer.await };
    let (wanted, withdrawn) = oneshot::channel();
    calls.0.lock().insert(id.clone(), wanted);
    let reply = tokio::select! {
        reply = answer => reply,
        _ = withdrawn => Err("Cancelled.".to_owned()),
    };
    calls.0.lock().remove(&id);
    reply
}

#[tauri::command]
pub fn cancel(calls: State<'_, Calls>, id: String) {
    calls.0.lock().remove(&id);
}

#[tauri::command]
pub fn subscribe(hub: State<'_, Arc<Hub>>, events: Channel) {
    hub.send_events_to(Some(events));
}

#[tauri::command]
pub async fn close_window(window: Window) {
    let _ = window.close();
}

#[tauri::command]
pub async fn choose_folder(window: Window) -> Option<PathBuf> {
    let (sender, chosen) = oneshot::channel();
    let dialog = window.dialog().file().set_parent(&window).set_title("Choose a project folder");
    dialog.pick_folder(|folder| drop(sender.send(folder)));
    chosen.await.ok()??.into_path().ok()
}

#[tauri::command]
pub async fn choose_file(window: Window, new_name: Option<String>) -> Option<PathBuf> {
    let (sender, chosen) = oneshot::channel();
    let (dialog, answer) = (window.dialog().file().set_parent(&window), |file| drop(sender.send(file)));
    match new_name {
        Some(name) => dialog.set_file_name(name).save_file(answer),
        None => dialog.pick_file(answer),
    }
    chosen.await.ok()??.into_path().ok()
}

#[tauri::command]
pub async fn starts_at_login(app: AppHandle) -> Result<bool, String> {
    autostart::entry(&app).and_then(|entry| entry.is_enabled()).map_err(|error| error.to_string())
}

#[tauri::command]
pub async fn set_starts_at_login(app: AppHandle, enabled: bool) -> Result<(), String> {
    if enabled {
        return autostart::enable(&app);
    }
    autostart::entry(&app).and_then(|entry| entry.disable()).map_err(|error| error.to_string())
}
