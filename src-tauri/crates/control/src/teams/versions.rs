//! What changed in a team's catalog, and going back.

use usher_catalog::team::{Copies, History, Version};
use usher_catalog::trust::Trust;
use usher_catalog::{Context, Origin, Proposal, same_name};
use usher_home::{Stored, files};

use super::{Error, Membership, TeamVersion};

pub(super) fn describe(history: &History) -> Vec<TeamVersion> {
    let row = |version: &Version| TeamVersion {
        number: version.number,
        fetched_at: version.fetched_at,
        is_in_force: history.in_force() == Some(version),
    };
    history.versions.iter().rev().map(row).collect()
}

/// The versions that are kept, newest first.
pub fn versions(context: &Context, team: Option<&str>) -> Result<Vec<TeamVersion>, Error> {
    Ok(describe(&Copies::load(&context.home)?.of(&Membership::find(context, team)?.team)))
}

fn text(context: &Context, member: &Membership, version: Option<&Version>) -> Result<String, Error> {
    let Some(version) = version else { return Ok(String::new()) };
    files::read_text(&member.team.version_path(&context.home, &version.digest))?.ok_or(Error::NoSuchVersion)
}

/// A team's launch as the user last accepted it, if a version that has it is still kept.
pub(crate) fn accepted_before(
    context: &Context,
    trust: &Trust,
    origin: &Origin,
    now: &Proposal,
) -> Option<Proposal> {
    if !trust.has_accepted_any(origin, now) {
        return None;
    }
    let member = Membership::all(context).ok()?.into_iter().find(|member| member.origin.id == origin.id)?;
    Copies::load(&context.home).ok()?.of(&member.team).versions.iter().rev().find_map(|version| {
        let file = member.team.parse(&member.team.text_of(&context.home, &version.digest)?).ok()?;
        file.proposals().find(|old| same_name(&old.name, &now.name) && trust.accepts(origin, old))
    })
}

/// A unified diff that ends at version `to`, or the newest. It starts at the version in force if
/// `from_current`, and otherwise at the one before `to`.
pub fn changes(
    context: &Context,
    team: Option<&str>,
    to: Option<u64>,
    from_current: bool,
) -> Result<String, Error> {
    let member = Membership::find(context, team)?;
    let history = Copies::load(&context.home)?.of(&member.team);
    let position =
        history.versions.iter().rposition(|version| to.is_none_or(|number| version.number == number));
    let position = position.ok_or(Error::NoSuchVersion)?;
    let from = if from_current { history.in_force() } else { history.versions[..position].last() };
    let [before, after] =
        [from, history.versions.get(position)].map(|version| text(context, &member, version));
    let [before, after] = [before?, after?].map(|text| text.replace("\r\n", "\n"));
    let diff =
        similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&before, &after);
    Ok(diff.unified_diff().context_radius(3).missing_newline_hint(false).to_string())
}

/// Goes to a version and stays there, or with `follow` goes on to newer ones as they come. Launches that
/// differ from those in force are accepted, so show the user the [`changes`] first.
pub fn use_version(context: &Context, team: Option<&str>, number: u64, follow: bool) -> Result<(), Error> {
    let member = Membership::find(context, team)?;
    let history = Copies::load(&context.home)?.of(&member.team);
    let version =
        history.versions.iter().find(|version| version.number == number).ok_or(Error::NoSuchVersion)?;
    let file = member.team.parse(&text(context, &member, Some(version))?)?;
    let current: Vec<_> = member
        .team
        .parse(&text(context, &member, history.in_force())?)?
        .proposals()
        .map(|proposal| (proposal.name, proposal.spec))
        .collect();
    member.accept(context, &file, |new| !current.contains(&(new.name.clone(), new.spec.clone())))?;
    Ok(Copies::update(&context.home, |copies| {
        copies.teams.entry(member.team.key()).or_default().held_at = (!follow).then_some(number)
    })?)
}
