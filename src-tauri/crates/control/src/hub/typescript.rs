//! Generates the UI's types from the operations, and fails when the committed file has drifted.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use ts_rs::{Config, TS, TypeVisitor};

use super::{Event, operations};

const FILE: &str = "../../../ui/src/hub/types.ts";

pub(super) struct Types {
    config: Config,
    declarations: BTreeMap<String, (TypeId, String)>,
    operations: String,
}

impl TypeVisitor for Types {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Only named types have a path.
        if T::output_path().is_some() {
            let (name, id) = (T::ident(&self.config), TypeId::of::<T>());
            let text = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            if let Some((known, _)) = self.declarations.insert(name.clone(), (id, text)) {
                return assert!(known == id, "two types are named {name}; give one #[ts(rename = \"…\")]");
            }
        }
        T::visit_generics(self);
        T::visit_dependencies(self);
    }
}

impl Types {
    pub fn parameter<T: TS + 'static>(&mut self, name: &str) -> String {
        self.visit::<T>();
        format!("{name}{}: {}", if T::IS_OPTION { "?" } else { "" }, T::name(&self.config))
    }

    pub fn operation<T: TS + 'static>(&mut self, docs: &[&str], name: &str, params: &[String]) {
        self.visit::<T>();
        if !docs.is_empty() {
            writeln!(self.operations, "  /**{} */", docs.concat()).unwrap();
        }
        let params =
            if params.is_empty() { String::new() } else { format!("params: {{ {} }}", params.join("; ")) };
        writeln!(self.operations, "  {name}: ({params}) => {};", T::name(&self.config)).unwrap();
    }
}

#[test]
fn the_ui_has_the_current_types() {
    let config = Config::new().with_large_int("number");
    let mut types = Types { config, declarations: BTreeMap::new(), operations: String::new() };
    operations::describe(&mut types);
    types.visit::<Event>();
    let declarations: Vec<_> = types.declarations.into_values().map(|(_, text)| text).collect();
    let text = format!(
        "// Generated from the hub's operations by `cargo xtask types`. Do not edit.\n\n\
         export interface Operations {{\n{}}}\n\n{}",
        types.operations,
        declarations.join("\n")
    );
    let text: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(FILE);
    if std::env::var_os("USHER_WRITE_TYPES").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == text,
        "the UI's types have drifted; run `cargo xtask types`"
    );
}
