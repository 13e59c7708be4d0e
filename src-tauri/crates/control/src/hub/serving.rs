//! The app's switch for HTTP and the socket. They are served only while an app is there to show it.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use ts_rs::TS;
use usher_home::{Stored, files};
use usher_relay::http::{self, Listeners, Settings};

use super::Hub;
use super::event::Topic;
use super::fault::Fault;
use crate::serving::{self, Switch};

#[derive(Debug, Clone, Default, Serialize, TS)]
pub struct Serving {
    #[serde(flatten)]
    switch: Switch,
    url: Option<String>,
    socket: Option<PathBuf>,
    /// Why one of the two is missing although the switch is on.
    problem: Option<String>,
}

#[derive(Default)]
pub(super) struct Front {
    state: Serving,
    /// Dropping the sender stops the task.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Front {
    pub async fn stop(&mut self) {
        self.state = Serving { switch: self.state.switch, ..Serving::default() };
        if let Some((stop, task)) = self.running.take() {
            drop(stop);
            let _ = task.await;
        }
    }
}

impl Hub {
    /// Also tries again where the port was taken.
    pub(super) async fn serving(&self) -> Serving {
        let mut front = self.front.lock().await;
        let followed = match Switch::load(&self.context().home) {
            Ok(switch) => self.follow_switch(&mut front, switch).await,
            Err(error) => Err(error.into()),
        };
        if let Err(Fault(problem)) = followed {
            front.stop().await;
            front.state.problem = Some(problem);
        }
        front.state.clone()
    }

    /// For when an app has come or gone.
    pub(super) fn settle_serving(self: &Arc<Self>) {
        let hub = Arc::clone(self);
        tokio::spawn(async move { hub.serving().await });
    }

    /// A port that cannot be had is not stored.
    pub(super) async fn set_serving(&self, switch: Switch) -> Result<(), Fault> {
        if switch.port == 0 {
            return Err(Fault("the port must be between 1 and 65535.".into()));
        }
        let mut front = self.front.lock().await;
        self.changed(Topic::Live);
        self.follow_switch(&mut front, switch).await?;
        let home = &self.context().home;
        Ok(usher_home::stored::write(&Switch::path(home), Switch::VERSION, &switch)?)
    }

    async fn follow_switch(&self, front: &mut Front, switch: Switch) -> Result<(), Fault> {
        let is_wanted = switch.is_on && !self.apps.lock().is_empty();
        if (front.state.switch, front.running.is_some()) == (switch, is_wanted) {
            return Ok(());
        }
        front.state.switch = switch;
        front.stop().await;
        if !is_wanted {
            return Ok(());
        }
        let mut app = self.app.clone();
        app.context = serving::outside_projects(&app.context);
        files::create_private_dir(&app.context.cwd)?;
        let (mut listeners, home) = (Listeners::default(), &app.context.home);
        let url =
            serving::listen_on_port(&mut listeners, (Ipv4Addr::LOCALHOST, switch.port).into(), &[]).await?;
        front.state = Serving { switch, url: Some(url), ..Serving::default() };
        if cfg!(unix) {
            match serving::listen_in_folder(&mut listeners, home, &serving::socket_folder(home)) {
                Ok(socket) => front.state.socket = Some(socket),
                Err(error) => front.state.problem = Some(error.to_string()),
            }
        }
        let (stop, stopped) = oneshot::channel::<()>();
        let served = async move {
            let settings = Settings { placements: Some(crate::tokens::hosts_rules()), ..Settings::default() };
            http::serve(&app, settings, listeners, async { drop(stopped.await) }).await
        };
        front.running = Some((stop, tokio::spawn(served)));
        Ok(())
    }
}
