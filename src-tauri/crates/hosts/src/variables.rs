//! Each host's way of naming variables, translated into the catalog's placeholders.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use usher_catalog::Environment;
use usher_catalog::template::{self, Piece};

use crate::{Os, Reason};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    None,
    /// `${V}` and `${V:-default}`.
    Braces,
    /// Those and `$V`.
    Shell {
        blank_in_env: bool,
    },
    /// The same forms as a shell reads them, with an unset variable empty wherever it stands.
    Bash,
    /// `${env:V}`, `${workspaceFolder}` and the rest of VS Code's.
    Editor,
    /// `{env:V}` and `{file:path}`.
    OpenCode,
    /// `${{ secrets.V }}`.
    Continue,
    /// `Editor` and `Braces` together, as also for a snippet of unknown origin.
    Any,
}

impl Syntax {
    /// How an entry names a variable, if it can.
    pub fn reference(self, name: &str) -> Option<String> {
        match self {
            Self::Braces | Self::Shell { .. } | Self::Bash | Self::Any => Some(format!("${{{name}}}")),
            Self::Editor => Some(format!("${{env:{name}}}")),
            Self::OpenCode => Some(format!("{{env:{name}}}")),
            Self::None | Self::Continue => None,
        }
    }
}

/// Where in an entry a text stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Env,
    Header,
    /// The script after a shell's `-c`, which has variables of its own.
    Script,
    Other,
}

/// What an entry's variables are read against.
#[derive(Debug, Clone)]
pub struct Surroundings<'a> {
    pub os: Os,
    pub env: &'a Environment,
    /// The template that stands for the project's folder.
    pub project: String,
    pub project_name: Option<String>,
}

pub struct Translator<'a> {
    pub syntax: Syntax,
    /// Otherwise only variables and headers are expanded.
    pub is_for_all_fields: bool,
    pub surroundings: &'a Surroundings<'a>,
    /// The variables that the entry itself sets.
    pub own_env: Vec<String>,
}

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(
        r"\$\{\{(?<block>[^}]*)\}\}|\$\{(?<braced>[^{}]*)\}|\{(?<source>env|file):(?<item>[^{}]+)\}|\$(?<bare>[A-Za-z_]\w*)|%(?<percent>[A-Za-z_]\w+)%",
    )
});

/// Names that the catalog answers itself, whatever the environment says.
const RESERVED: [&str; 3] = ["PROJECT_DIR", "SOLUTION_DIR", "CONFIG_DIR"];

type Found = Result<Option<Vec<Piece>>, Reason>;

impl Translator<'_> {
    pub fn translate(&self, text: &str, position: Position) -> Result<String, Reason> {
        let (mut pieces, mut copied) = (Vec::new(), 0);
        for reference in REFERENCE.captures_iter(text) {
            let Some(whole) = reference.get(0) else { continue };
            if let Some(meaning) = self.meaning(&reference, text, position)? {
                pieces.push(Piece::Text(text[copied..whole.start()].to_owned()));
                pieces.extend(meaning);
                copied = whole.end();
            }
        }
        pieces.push(Piece::Text(text[copied..].to_owned()));
        Ok(template::render(&pieces))
    }

    /// `None` where the host would pass the text on as it is.
    fn meaning(&self, reference: &Captures, text: &str, position: Position) -> Found {
        let part = |name| reference.name(name).map(|found| found.as_str());
        let blank = matches!(self.syntax, Syntax::Shell { blank_in_env: true }) && position == Position::Env;
        match (self.syntax, part("braced"), part("bare")) {
            _ if !self.is_for_all_fields && !matches!(position, Position::Env | Position::Header) => Ok(None),
            (Syntax::Bash, Some(inside), _) | (Syntax::Bash, _, Some(inside)) => {
                match (inside.split_once(":-"), inside.split_once(":?")) {
                    (Some((name, default)), _) if !default.contains('$') => variable(name, Some(default)),
                    (_, Some((name, _))) => variable(name, None),
                    _ => variable(inside, Some("")),
                }
            }
            (Syntax::Editor, Some(inside), _) => self.editor(inside),
            (Syntax::Any, Some(inside), _) => self
                .editor(inside)?
                .map_or_else(|| self.braces(inside, position, false), |found| Ok(Some(found))),
            (Syntax::Braces | Syntax::Shell { .. }, Some(inside), _) => self.braces(inside, position, blank),
            (Syntax::Shell { .. }, _, Some(name)) => {
                let start = reference.get(0).map_or(0, |whole| whole.start());
                // A `$` inside a password or a pattern names nothing that is set, so the host leaves it.
                let looks_meant =
                    !name.contains(char::is_lowercase) && !text[..start].ends_with(char::is_alphanumeric);
                if looks_meant || self.is_set(name) { self.braces(name, position, blank) } else { Ok(None) }
            }
            (Syntax::Shell { .. }, ..) if blank && self.surroundings.os == Os::Windows => {
                part("percent").map_or(Ok(None), |name| variable(name, Some("")))
            }
            (Syntax::OpenCode | Syntax::Any, ..) => match (part("source"), part("item")) {
                (Some("env"), Some(name)) => variable(name, Some("")),
                (Some(_), _) => Err(Reason::unsupported("it takes a value from a file, with `{file:…}`")),
                _ => self.block(part("block")),
            },
            (Syntax::Continue, Some(inside), _) if is_name(inside) => self.block(Some(inside)),
            (Syntax::Continue, ..) => self.block(part("block")),
            _ => Ok(None),
        }
    }

    fn block(&self, inside: Option<&str>) -> Found {
        match inside.filter(|_| self.syntax != Syntax::OpenCode) {
            Some(inside) => {
                Err(Reason::unsupported(format!("only Continue holds the value of `{}`", inside.trim())))
            }
            None => Ok(None),
        }
    }

    fn braces(&self, inside: &str, position: Position, blank: bool) -> Found {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        // These hosts leave an unset variable as it is, for the program itself to expand.
        let is_the_programs = position == Position::Script
            || (position != Position::Env && self.own_env.iter().any(|own| own == name) && default.is_none());
        match name {
            "CLAUDE_PROJECT_DIR" => Ok(Some(template::parse(&self.surroundings.project))),
            _ if !is_name(name) || (is_the_programs && default.is_none() && !self.is_set(name)) => Ok(None),
            _ => variable(name, default.or(blank.then_some(""))),
        }
    }

    fn editor(&self, inside: &str) -> Found {
        let text = |text: &str| Ok(Some(vec![Piece::Text(text.to_owned())]));
        let is_windows = self.surroundings.os == Os::Windows;
        let unknown =
            || Err(Reason::unsupported(format!("only the host knows the value of `${{{inside}}}`")));
        match inside.split_once(':').unwrap_or((inside, "")) {
            ("env", name) => match name.split_once(":-") {
                Some((name, default)) => variable(name, Some(default)),
                None => variable(name, Some("")),
            },
            ("userHome", "") => variable(if is_windows { "USERPROFILE" } else { "HOME" }, None),
            ("workspaceFolder" | "workspaceRoot" | "cwd", "") => {
                Ok(Some(template::parse(&self.surroundings.project)))
            }
            ("workspaceFolderBasename", "") => {
                self.surroundings.project_name.as_deref().map_or_else(unknown, text)
            }
            ("/" | "pathSeparator", "") => text(if is_windows { "\\" } else { "/" }),
            (
                "input"
                | "config"
                | "command"
                | "file"
                | "workspaceFolder"
                | "extensionInstallFolder"
                | "execPath",
                _,
            ) => unknown(),
            _ => Ok(None),
        }
    }

    fn is_set(&self, name: &str) -> bool {
        self.surroundings.env.get(name).is_some()
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn variable(name: &str, default: Option<&str>) -> Found {
    if !is_name(name) || RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name)) {
        return Err(Reason::unsupported(format!("a catalog cannot name the variable `{name}`")));
    }
    let default = default.map(|text| vec![Piece::Text(text.to_owned())]);
    Ok(Some(vec![Piece::Variable { name: name.to_owned(), default }]))
}

/// The environment variables that these templates read, each once.
pub fn named_in<'a>(templates: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names = templates.flat_map(template::placeholders).filter_map(|piece| match piece {
        Piece::Variable { name, .. } if !RESERVED.contains(&name.as_str()) => Some(name),
        _ => None,
    });
    names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const GEMINI: Syntax = Syntax::Shell { blank_in_env: true };

    fn translate(syntax: Syntax, text: &str, position: Position) -> Result<String, Reason> {
        let env = Environment::from_iter([("lower", "set")]);
        let surroundings =
            Surroundings { os: Os::Windows, env: &env, project: "/p".into(), project_name: None };
        Translator {
            syntax,
            is_for_all_fields: true,
            surroundings: &surroundings,
            own_env: vec!["OWN".into()],
        }
        .translate(text, position)
    }

    #[test]
    fn each_syntax_expands_only_its_own_forms() {
        let text = "${A} ${B:-x} $C ${env:D} {env:E}";
        for (syntax, expected) in [
            (Syntax::None, "$${A} $${B:-x} $C $${env:D} {env:E}"),
            (Syntax::Braces, "${A} ${B:-x} $C $${env:D} {env:E}"),
            (GEMINI, "${A} ${B:-x} ${C} $${env:D} {env:E}"),
            (Syntax::Editor, "$${A} $${B:-x} $C ${D:-} {env:E}"),
            (Syntax::OpenCode, "$${A} $${B:-x} $C $${env:D} ${E:-}"),
        ] {
            assert_eq!(translate(syntax, text, Position::Other).unwrap(), expected, "{syntax:?}");
        }
    }

    #[test]
    fn what_the_host_would_leave_stays_text() {
        assert_eq!(
            translate(GEMINI, "pa$WORD $nope $lower", Position::Other).unwrap(),
            "pa$WORD $nope ${lower}"
        );
        assert_eq!(translate(Syntax::Braces, "X:${OWN}", Position::Other).unwrap(), "X:$${OWN}");
        assert_eq!(translate(Syntax::Braces, "echo ${LOOP}", Position::Script).unwrap(), "echo $${LOOP}");
        assert_eq!(translate(GEMINI, "$A%TEMP%", Position::Env).unwrap(), "${A:-}${TEMP:-}");
    }

    #[test]
    fn a_shell_takes_an_unset_variable_for_empty_unless_it_is_required() {
        let text = translate(Syntax::Bash, "$a ${B} ${C:-x} ${D:?is needed}", Position::Script);
        assert_eq!(text.unwrap(), "${a:-} ${B:-} ${C:-x} ${D}");
    }

    #[test]
    fn values_that_only_the_host_holds_are_refused() {
        for (syntax, text) in [
            (Syntax::Editor, "${input:key}"),
            (Syntax::Bash, "${A:+x}"),
            (Syntax::Bash, "${A:-$B}"),
            (Syntax::Editor, "${workspaceFolderBasename}"),
            (Syntax::OpenCode, "{file:~/key}"),
            (Syntax::Continue, "${{ secrets.KEY }}"),
            (Syntax::Braces, "${CONFIG_DIR}"),
        ] {
            assert!(translate(syntax, text, Position::Other).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_host_without_variables_passes_every_text_through(text in r"(\$|\{|\}|A|env:|secret:|:-|%|é){1,12}") {
            let translated = translate(Syntax::None, &text, Position::Env).unwrap();
            prop_assert_eq!(template::parse(&translated), [Piece::Text(text)]);
        }
    }
}
