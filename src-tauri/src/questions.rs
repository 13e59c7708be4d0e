//! Brings a call that waits for approval to the user's attention.

use std::sync::Arc;

use tauri::AppHandle;
use tauri_plugin_notification::NotificationExt;

use crate::hub::Hub;
use crate::window;

pub async fn announce(app: AppHandle, hub: Arc<Hub>) {
    let mut asked = hub.asked.subscribe();
    while asked.changed().await.is_ok() {
        let Some(question) = asked.borrow_and_update().clone() else { continue };
        // Linux reads a notification's body as markup, and a lock screen may show it, so the names go in the
        // title and the arguments only in the window.
        let title = if question.connects {
            format!("Let {} connect to {}?", question.server, question.tool)
        } else {
            format!("Allow {}/{}?", question.server, question.tool)
        };
        let _ = app
            .notification()
            .builder()
            .title(title)
            .body("An agent is waiting for your answer in Usher.")
            .show();
        window::open(&app);
    }
}
