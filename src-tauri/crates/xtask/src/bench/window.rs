//! The real app, on a virtual screen.

use std::fs;
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::json;
use usher_tests::desktop::{self, Desktop, Tray, Window};
use usher_tests::processes::{self, Owned};
use usher_tests::{Sandbox, binary, eventually, tools};

use super::{Scene, Table, middle, timed};
use crate::setup;
use crate::shell::{self, cargo, command};

const RUNS: usize = 5;
const IDLE_TIME: Duration = Duration::from_secs(20);
/// Time for what a launch began, such as counting tokens, to end.
const SETTLING: Duration = Duration::from_secs(5);

/// Each step: its name, the button to click, and a text that only the loaded view has.
const VIEWS: [(&str, &str, &str); 12] = [
    ("Servers", "Servers", "21 tools"),
    ("Teams", "Teams", "team.json"),
    ("Servers, from its tab", "Servers", "21 tools"),
    ("a server's page", "service1", "21 of 21 on"),
    ("Hosts", "Hosts", "not found here"),
    ("Serving", "Serving", "Serve over HTTP"),
    ("Secrets", "Secrets", "token0"),
    ("Activity", "Activity", "Show older"),
    ("Skills", "Skills", "The list adds"),
    ("Worlds", "Worlds", "30 open tasks"),
    ("Settings", "Settings", "Run checks"),
    ("Overview", "Overview", "Savings by server"),
];

/// Milliseconds from a click to the end of the first frame that has the text.
const TIME_VIEW: &str = r#"
    const [name, text] = arguments, frame = () => new Promise(requestAnimationFrame);
    const button = [...document.querySelectorAll("button")].find((found) => (found.ariaLabel ?? found.textContent.trim()) === name);
    const started = performance.now();
    button.click();
    return (async () => {
        do await frame(); while (!document.querySelector("main").textContent.includes(text));
        await new Promise((painted) => setTimeout(painted));
        return performance.now() - started;
    })();
"#;

pub fn build() -> Result<()> {
    setup::debian_packages(setup::DESKTOP_PACKAGES)?;
    crate::app::prepare()?;
    shell::run(&mut cargo("build --release --package usher-app"))
}

pub fn measure(scene: &mut Scene, table: &mut Table) -> Result<()> {
    scene.write_host_file();
    let _desktop = Desktop::start(&mut scene.sandbox);
    scene.store_secrets();
    let sandbox = &scene.sandbox;
    let _tray = Tray::provide(sandbox);
    let launch = |_| {
        let window = Window::launch(sandbox);
        window.shows("Savings by server");
        window.launched.elapsed()
    };
    table.time("Launch to the Overview's figures", middle((0..RUNS).map(launch)));
    let window = Window::launch(sandbox);
    window.shows("Each server's token cost");
    table.time("Launch to every server's token cost", window.launched.elapsed());
    views(&window, table)?;
    idle(table, "Window open", desktop::app_pid(sandbox));
    dialogs(&window, table);
    drop(window);
    tray_alone(sandbox, table);
    let pages =
        command("gzip").args(["--recursive", "--stdout"]).arg(tools::workspace().join("ui/dist")).output()?;
    table.put("The pages, gzipped", format!("{} KB", pages.stdout.len() / 1024));
    Ok(())
}

fn views(window: &Window, table: &mut Table) -> Result<()> {
    let mut times = VIEWS.map(|_| Vec::new());
    for _ in 0..RUNS {
        for ((_, button, text), times) in VIEWS.iter().zip(&mut times) {
            let time = window
                .script(TIME_VIEW, json!([button, text]))
                .map_err(|error| anyhow!("{button}: {error}"))?;
            times.push(Duration::from_secs_f64(time.as_f64().unwrap_or_default() / 1000.0));
        }
    }
    for ((name, ..), times) in VIEWS.into_iter().zip(times) {
        table.time(&format!("Click to painted view: {name}"), middle(times));
    }
    Ok(())
}

/// These times include WebDriver's own.
fn dialogs(window: &Window, table: &mut Table) {
    let click = |button: &str, shown: &str| {
        timed(|| {
            window.click(button);
            window.shows(shown);
        })
    };
    click("Servers", "21 tools");
    window.click("Search as the agent");
    window.type_into("What the agent wants to do", "export an invoice");
    table.time("A first search as the agent", click("Search", "/export_invoice"));
    window.press(&['\u{e00c}']);
    click("Hosts", "not found here");
    table.time("An import's preview", click("Import", "API_KEY"));
}

fn tray_alone(sandbox: &Sandbox, table: &mut Table) {
    eventually("the last app's window is gone", || !desktop::has_window(sandbox));
    let app = Owned::spawn(&mut sandbox.command(binary("usher-app")));
    eventually("the window opens", || desktop::has_window(sandbox));
    desktop::close_window(sandbox);
    idle(table, "Tray alone", app.0.id());
}

fn idle(table: &mut Table, state: &str, app: u32) {
    std::thread::sleep(SETTLING);
    let family: Vec<_> = [app].into_iter().chain(processes::descendants(app)).collect();
    let used = || family.iter().map(|pid| processor_time(*pid)).sum::<Duration>();
    let before = used();
    std::thread::sleep(IDLE_TIME);
    table.put(
        &format!("{state}: processor time in 20 idle seconds"),
        format!("{} ms", used().saturating_sub(before).as_millis()),
    );
    for (part, prefix) in [("app and hub", "usher"), ("WebKit", "WebKit")] {
        let members = family.iter().copied().filter(|pid| desktop::name_of(*pid).starts_with(prefix));
        table.memory(
            &format!("{state}: proportional memory, {part}"),
            members.map(processes::proportional_memory).sum(),
        );
    }
}

/// User and system time, which Linux counts in hundredths of a second.
fn processor_time(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
    Duration::from_millis(
        10 * fields.skip(11).take(2).filter_map(|ticks| ticks.parse::<u64>().ok()).sum::<u64>(),
    )
}
