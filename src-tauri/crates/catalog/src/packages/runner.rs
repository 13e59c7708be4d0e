//! Recognises `npx`, `uvx` and their kin, and takes their command lines apart.

pub(super) mod names;
mod options;

use usher_home::files;

pub use self::names::Package;
use self::options::Effect;
use crate::Server;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Registry {
    Npm,
    Pypi,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Launcher {
    Npx,
    Pnpm,
    Bun,
    Yarn,
    Uvx,
    Pipx,
}

/// A launch that fetches packages and runs a program of theirs. Its arguments may hold secrets, so it has no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub struct Runner {
    pub launcher: Launcher,
    /// The launcher as it is written, which may be a path.
    pub command: String,
    /// The server's own, by which its version goes.
    pub package: Package,
    /// Those that are installed beside it.
    pub others: Vec<Package>,
    /// The program to run. Without one, npm's rule picks among the package's.
    pub program: Option<String>,
    /// The server's arguments.
    pub args: Vec<String>,
    pub python: Option<String>,
    /// The options that npm or uv must get too, such as a registry.
    pub options: Vec<String>,
    /// The packages whose install scripts the launch allows by name.
    pub allowed_scripts: Vec<String>,
    /// Whether the launcher passes over the version that it has cached.
    pub is_uncached: bool,
    /// Why no lock could run the same thing. Completes "It is not locked, because …".
    pub obstacle: Option<String>,
}

/// A program's name, without its folder and its extension on Windows.
pub fn program_name(command: &str) -> String {
    let name = command.rsplit(['/', '\\']).next().unwrap_or(command).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
}

/// Whether a variable of this name says where packages come from.
pub fn chooses_registry(name: &str) -> bool {
    let name = name.to_uppercase();
    ["NPM_CONFIG_", "UV_", "PIP_"].iter().any(|start| name.starts_with(start))
        && ["REGISTRY", "INDEX", "INDEX_URL"].iter().any(|end| name.ends_with(end))
}

impl Launcher {
    pub fn registry(self) -> Registry {
        if matches!(self, Self::Uvx | Self::Pipx) { Registry::Pypi } else { Registry::Npm }
    }

    /// A program's launcher, and the words of the subcommand that make it one.
    fn of(program: &str) -> Option<(Self, &'static [&'static str])> {
        Some(match program {
            "npx" => (Self::Npx, &[]),
            "npm" => (Self::Npx, &["exec"]),
            "pnpx" => (Self::Pnpm, &[]),
            "pnpm" => (Self::Pnpm, &["dlx"]),
            "bunx" => (Self::Bun, &[]),
            "bun" => (Self::Bun, &["x"]),
            "yarn" => (Self::Yarn, &["dlx"]),
            "uvx" => (Self::Uvx, &[]),
            "uv" => (Self::Uvx, &["tool", "run"]),
            "pipx" => (Self::Pipx, &["run"]),
            _ => return None,
        })
    }
}

impl Runner {
    pub fn of(command: &str, args: &[String]) -> Option<Self> {
        if program_name(command) == "cmd" {
            return Self::behind_cmd(args);
        }
        let program = program_name(command);
        let (launcher, mut subcommand) = Launcher::of(&program)?;
        let mut runner = Self {
            launcher,
            command: command.to_owned(),
            package: Package::default(),
            others: Vec::new(),
            program: None,
            args: Vec::new(),
            python: None,
            options: Vec::new(),
            allowed_scripts: Vec::new(),
            is_uncached: false,
            obstacle: None,
        };
        let (mut words, mut sources, mut options_ended) =
            (args.iter().map(String::as_str), Vec::new(), false);
        let subject = loop {
            match (words.next()?, subcommand) {
                ("--", _) => options_ended = true,
                (word, _) if word.starts_with('-') && !options_ended => {
                    runner.take_option(word, &mut words, &mut sources)?
                }
                (word, [first, rest @ ..]) if word == *first => subcommand = rest,
                (word, []) => break word,
                _ => return None,
            }
        };
        runner.args = words.map(str::to_owned).collect();
        if program == "npm" && !options_ended {
            runner.drop_npm_separator();
        }
        runner.name_packages(subject, &sources);
        if launcher == Launcher::Yarn {
            runner.refuse("npm does not read Yarn's settings".into());
        }
        Some(runner)
    }

    fn behind_cmd(args: &[String]) -> Option<Self> {
        let switches =
            args.iter().take_while(|word| ["/d", "/s", "/q"].contains(&&*word.to_lowercase())).count();
        let (run, line) = args[switches..].split_first()?;
        let words: Vec<_> = match line {
            _ if !run.eq_ignore_ascii_case("/c") => return None,
            [whole] => whole.split_whitespace().map(str::to_owned).collect(),
            words => words.to_vec(),
        };
        let mut runner = Self::of(words.first()?, &words[1..])?;
        if words.iter().any(|word| word.contains(['%', '&', '|', '<', '>', '^', '"'])) {
            runner.refuse("`cmd` gives a meaning to some of its characters".into());
        }
        Some(runner)
    }

    fn refuse(&mut self, why: String) {
        self.obstacle.get_or_insert(why);
    }

    /// `None` if its value is missing.
    fn take_option<'a>(
        &mut self,
        word: &'a str,
        words: &mut impl Iterator<Item = &'a str>,
        sources: &mut Vec<&'a str>,
    ) -> Option<()> {
        let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let mut value = || attached.or_else(|| words.next());
        match options::effect(self.launcher, name) {
            Effect::None => {}
            Effect::NoneWithValue => drop(value()?),
            Effect::Uncached => self.is_uncached = true,
            Effect::Passed => self.options.push(word.to_owned()),
            Effect::PassedWithValue => self.options.extend([name.to_owned(), value()?.to_owned()]),
            Effect::Source => sources.push(value()?),
            Effect::Extra => {
                for written in names::requirements(value()?) {
                    let package = self.read_package(written);
                    self.others.push(package);
                }
            }
            Effect::Python => self.python = Some(value()?.to_owned()),
            Effect::AllowedScripts => self.allowed_scripts.extend(value()?.split(',').map(str::to_owned)),
            Effect::Unknown => self.refuse(format!("Usher cannot do what its option {name} does")),
        }
        Some(())
    }

    /// `npm exec`, unlike `npx`, reads options up to a `--`.
    fn drop_npm_separator(&mut self) {
        match self.args.iter().position(|arg| arg.starts_with('-')) {
            Some(at) if self.args[at] == "--" => drop(self.args.remove(at)),
            Some(_) => self.refuse("npm reads the options that follow its package".into()),
            None => {}
        }
    }

    fn name_packages(&mut self, subject: &str, sources: &[&str]) {
        self.package = self.read_package(sources.first().unwrap_or(&subject));
        for written in sources.iter().skip(1) {
            let package = self.read_package(written);
            self.others.push(package);
        }
        let is_python = self.registry() == Registry::Pypi;
        self.is_uncached |= is_python && sources.first().unwrap_or(&subject).ends_with("@latest");
        self.program = match sources {
            [] if is_python => Some(names::leading_name(subject).to_owned()),
            [] => None,
            _ => Some(subject.to_owned()),
        };
        if sources.is_empty() && is_python && self.package.name == "python" {
            self.refuse("it runs Python itself, and no package's program".into());
        }
        if self.program.as_ref().is_some_and(|program| !names::is_plain(program)) {
            self.refuse("its program is a path or a placeholder".into());
        }
        if self.python.as_ref().is_some_and(|python| python.contains(['/', '\\', '$'])) {
            self.refuse("it names its Python by a path or a placeholder".into());
        }
    }

    fn read_package(&mut self, written: &str) -> Package {
        Package::read(self.registry(), written).unwrap_or_else(|why| {
            self.refuse(why.to_owned());
            Package::default()
        })
    }

    pub fn registry(&self) -> Registry {
        self.launcher.registry()
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        std::iter::once(&self.package).chain(&self.others)
    }
}

impl Server {
    /// Its launch as written, if that goes through a launcher.
    pub fn runner(&self) -> Option<Runner> {
        Runner::of(self.command.as_deref().filter(|_| self.url.is_none())?, &self.args)
    }

    /// What its tree is filed under, if it can have one. Settings that choose a registry count, since another
    /// registry may have another package of the same name, but only as a digest: their addresses may be private.
    pub fn lock_key(&self) -> Option<String> {
        let runner = self.runner().filter(|runner| runner.obstacle.is_none())?;
        let registry = if runner.registry() == Registry::Npm { "npm" } else { "pypi" };
        let mut words = vec![registry.to_owned()];
        words.extend(runner.packages().map(Package::to_string));
        words.extend(runner.python.iter().map(|python| format!("(Python {python})")));
        let variables = self.env.iter().filter(|(name, _)| chooses_registry(name));
        let mut settings = runner.options;
        settings.extend(variables.filter_map(|(_, value)| value.clone()));
        if !settings.is_empty() {
            words.push(format!("(settings {})", &files::digest(settings.join("\0"))[..8]));
        }
        Some(words.join(" "))
    }
}

#[cfg(test)]
mod tests;
