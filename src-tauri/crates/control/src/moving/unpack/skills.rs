//! Brings in an export's skills, their sources and their rules. A skill that is here already is not copied.

use std::collections::BTreeMap;

use serde_json::json;
use usher_catalog::edit::Draft;
use usher_catalog::knowledge::{Governance, SkillSource, SourceKind};
use usher_catalog::{Catalog, Context, Origin, same_name};
use usher_home::files::digest;
use usher_knowledge::skills::Shelf;

use super::{UNPACKED, free_name};
use crate::moving::archive::{Archive, Files, PackedSkill};
use crate::moving::{Error, export};

/// Re-points the sources of `arriving` to where their skills will be, and adds them `here`. Returns the new skills.
pub fn merge(
    here: &mut Draft,
    arriving: &mut Draft,
    context: &Context,
    archive: &Archive,
    folders: &mut BTreeMap<String, Files>,
    notes: &mut Vec<String>,
) -> Result<Vec<String>, Error> {
    let Some(Ok(theirs)) = arriving.file()?.skills else { return Ok(Vec::new()) };
    let (own, ours) =
        (Origin::at(&context.home, &context.home.catalog()), here.file()?.skills.and_then(Result::ok));
    let (mut sources, mut new_skills) = (ours.clone().unwrap_or_default().sources, Vec::new());
    let shelf = Shelf::load(&Catalog::load(context), context);
    let is_copy = |folder: &std::path::Path, skill: &PackedSkill| {
        // Windows keeps no mark on scripts.
        let content = |files: Files| Vec::from_iter(files.into_iter().map(|(path, file)| (path, file.bytes)));
        export::read_folder(folder, ".git", &mut Vec::new())
            .is_ok_and(|files| content(files) == content(archive.below(&skill.folder)))
    };
    let place_of = |source: &SkillSource| match source.place() {
        Ok((SourceKind::Directory, path)) => own.fixed_path(path, context).unwrap_or_else(|| path.into()),
        other => format!("{other:?} {:?}", source.reference).into(),
    };
    for (position, mut source) in theirs.sources.into_iter().enumerate() {
        let packed: Vec<_> =
            archive.inventory.skills.iter().filter(|skill| skill.source == source.id).collect();
        let (place, name_of) = (place_of(&source), |skill: &PackedSkill| {
            skill.folder.rsplit('/').next().unwrap_or_default().to_owned()
        });
        // The user may have brought the folder along already, as with other dotfiles.
        if !packed.iter().all(|skill| is_copy(&place.join(name_of(skill)), skill)) {
            let mut files = Files::new();
            for skill in packed {
                let namesakes: Vec<_> =
                    shelf.skills.iter().filter(|known| same_name(&known.name, &skill.name)).collect();
                if namesakes.iter().any(|known| is_copy(known.folder(), skill)) {
                    continue;
                }
                if !namesakes.is_empty() {
                    notes.push(format!(
                        "The skill {} differs from the one here, which stays the one that is served.",
                        skill.name
                    ));
                }
                let folder = free_name(&name_of(skill), |name| {
                    !files.keys().any(|path| path.split('/').next().is_some_and(|top| same_name(top, name)))
                });
                files.extend(
                    archive
                        .below(&skill.folder)
                        .into_iter()
                        .map(|(path, file)| (format!("{folder}/{path}"), file)),
                );
                new_skills.push(skill.name.clone());
            }
            if files.is_empty() {
                continue;
            }
            let content: String =
                files.iter().map(|(path, file)| format!("{path}\0{}", digest(&file.bytes))).collect();
            let folder = format!("skills-{}", &digest(content)[..8]);
            let path = format!("{UNPACKED}/{folder}");
            arriving
                .root()
                .child("skills")
                .nth("sources", position)
                .inspect(|written| written.set("path", path.as_str()));
            source.path = Some(path);
            folders.insert(folder, files);
        }
        if sources.iter().all(|known| place_of(known) != place_of(&source)) {
            let id = source.id.replace('#', "source-");
            source.id = free_name(&id, |id| sources.iter().all(|known| !same_name(&known.id, id)));
            here.root().child("skills").push("sources", json!(source));
            sources.push(source);
        }
    }
    if ours.is_none() {
        for key in ["enabled", "delivery", "governance"] {
            arriving
                .root()
                .child("skills")
                .get(key)
                .inspect(|value| here.root().child("skills").set(key, value.clone()));
        }
    }
    if let Some(ours) = ours {
        merge_governance(here, &ours.governance, &theirs.governance, &new_skills);
        let has_other_skill = |name: &str| shelf.named(name).is_ok();
        for (name, pin) in &theirs.governance.integrity.sha256 {
            if ours.governance.pin(name).is_none() && !has_other_skill(name) {
                here.root()
                    .child("skills")
                    .child("governance")
                    .child("integrity")
                    .child("sha256")
                    .set_entry(name, Some(pin));
            }
        }
    }
    Ok(new_skills)
}

/// What either side denies stays denied. A list of allowed skills must not shut out the other side's.
fn merge_governance(here: &mut Draft, ours: &Governance, theirs: &Governance, new_skills: &[String]) {
    let unlisted = new_skills.iter().filter(|name| !theirs.allows(name) && ours.allows(name));
    let denied =
        theirs.denied_skills.iter().chain(unlisted).filter(|glob| !ours.denied_skills.contains(glob));
    let allowed = new_skills.iter().filter(|name| theirs.allows(name) && !ours.allows(name));
    for (list, glob) in
        denied.map(|glob| ("deniedSkills", glob)).chain(allowed.map(|name| ("allowedSkills", name)))
    {
        here.root().child("skills").child("governance").push(list, glob.as_str());
    }
}
