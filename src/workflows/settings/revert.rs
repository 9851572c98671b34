//! Works out how to undo one change in the history, and leave later changes as they are.

use serde_json::Value;

use super::{
    PreparedChange, history_pager, load_history_page,
    timeline::{FieldChange, Recorded, Timeline},
};
use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    form::{Form, secrets},
    json::{self, Path},
    model::{ids::AgentId, settings::LoadedSettings},
    outbox::Progress,
    workflows::{Services, query::Query},
};

/// What becomes of a field that a later change has touched too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnClash {
    KeepLater,
    Overwrite,
}

/// The fields of one change, sorted by whether they can get their old values back.
#[derive(Clone, Debug)]
pub struct RevertPlan {
    /// The version that the change created.
    pub version: String,
    /// The fields whose old value the history does not give.
    pub without_old_value: Vec<Path>,
    /// The present settings.
    settings: LoadedSettings,
    restorations: Vec<Restoration>,
    secrets: Vec<Path>,
    /// The version before the change in the history, if the history skips any between them.
    version_before_gap: Option<u64>,
}

/// A field, and the value that it gets back.
#[derive(Clone, Debug)]
struct Restoration {
    path: Path,
    old: Option<Value>,
    /// When the field was changed again, such as "in version 9".
    clash: Option<String>,
}

/// Reads the settings and their history afresh, and plans the revert of one version.
#[derive(Debug)]
pub struct PlanRevert {
    pub agent: AgentId,
    pub instance_id: String,
    pub version: String,
}

impl Query for PlanRevert {
    type Output = RevertPlan;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<RevertPlan> {
        let agent = &*services.agents[self.agent];

        let settings = agent.settings(Some(&self.instance_id)).await?;
        if settings.instance_id != self.instance_id {
            let message = "the agent at this address is another instance now";
            return Err(Error::failed(message));
        }

        plan_revert(agent, settings, &self.version).await
    }
}

/// Reads as much of the history as the revert of this version needs.
pub async fn plan_revert(
    agent: &dyn AgentBackend,
    settings: LoadedSettings,
    version: &str,
) -> Result<RevertPlan> {
    let mut timeline = Timeline::new(&settings);
    let mut pager = history_pager(&settings.instance_id);

    while pager.has_more() && !knows_old_values(&timeline, version) {
        let page = load_history_page(agent, &settings.schema, pager).await?;
        timeline.extend(&page.unmasked_entries, agent.dialect());
        pager = page.pager;
    }

    match pager.why_incomplete {
        Some(error) if !knows_old_values(&timeline, version) => Err(error),
        _ => RevertPlan::new(&timeline, version, settings),
    }
}

/// Whether the rest of the history could add nothing to what is known about this version.
fn knows_old_values(timeline: &Timeline, version: &str) -> bool {
    let indices = timeline.indices_of(version);
    let Some(&oldest) = indices.first() else {
        return false;
    };

    let has_old_values = |index: &usize| {
        let changes = timeline.changes_at(*index).unwrap_or_default();
        changes.iter().all(|change| change.old.is_given())
    };

    timeline.is_newest_first()
        && timeline.indices_before(oldest).next().is_some()
        && indices.iter().all(has_old_values)
}

impl RevertPlan {
    /// Fails if no field of the change could get its old value back.
    pub fn new(timeline: &Timeline, version: &str, settings: LoadedSettings) -> Result<Self> {
        let indices = timeline.indices_of(version);
        let (Some(&oldest), Some(&newest)) = (indices.first(), indices.last()) else {
            let error = Error::failed(format!("the history has no version {version}"));
            return Err(error.with_hint("`settings history` lists the versions"));
        };

        let mut changes = Vec::new();
        for index in indices {
            let Some(fields) = timeline.changes_at(index) else {
                return Err(no_old_values(version));
            };
            changes.extend(fields);
        }

        let form = settings.form();
        let later_changes = LaterChanges::after(newest, timeline);
        let mut plan = Self {
            version: version.to_owned(),
            without_old_value: Vec::new(),
            settings,
            restorations: Vec::new(),
            secrets: Vec::new(),
            version_before_gap: version_before_gap(timeline, oldest),
        };

        for change in changes {
            if is_secret(&change, &form, timeline) {
                plan.secrets.push(change.path);
            } else if !form.row_at(&change.path).read_only {
                plan.add(change, &form, &later_changes);
            }
        }

        plan.require_something_to_revert()?;
        Ok(plan)
    }

    fn add(&mut self, change: FieldChange, form: &Form, later_changes: &LaterChanges) {
        if !change.old.is_given() {
            self.without_old_value.push(change.path);
            return;
        }

        let present = change.path.get(form.current());
        let old = old_value(&change, form);
        if is_same(old.as_ref(), present) {
            return;
        }

        let still_has_new_value = if change.new.is_given() {
            is_same(change.new.value(), present) || is_text_of(change.new.value(), present)
        } else {
            later_changes.are_all_known
        };
        let clash = match later_changes.last_to_touch(&change.path) {
            Some(version) => Some(format!("in version {version}")),
            None if still_has_new_value => None,
            None => Some("since then".to_owned()),
        };

        self.restorations.push(Restoration {
            path: change.path,
            old,
            clash,
        });
    }

    fn require_something_to_revert(&self) -> Result<()> {
        if !self.restorations.is_empty() {
            return Ok(());
        }
        if !self.without_old_value.is_empty() {
            return Err(no_old_values(&self.version));
        }
        if !self.secrets.is_empty() {
            let names = names(&self.secrets);
            let message = format!("a secret cannot be reverted: {names}");
            return Err(Error::failed(message).with_hint("Set the earlier secret yourself"));
        }

        Ok(())
    }

    /// A sentence for each field that a later change has touched too.
    pub fn describe_clashes(&self) -> Vec<String> {
        let describe = |restoration: &Restoration| {
            let when = restoration.clash.as_ref()?;
            Some(format!("{} was changed again {when}", restoration.path))
        };

        self.restorations.iter().filter_map(describe).collect()
    }

    /// What the operator should know about the parts of the change that stay.
    pub fn cautions(&self) -> Vec<String> {
        let mut cautions = Vec::new();

        if !self.secrets.is_empty() {
            let names = names(&self.secrets);
            cautions.push(format!(
                "A secret cannot be reverted, so this stays as it is: {names}"
            ));
        }
        if !self.without_old_value.is_empty() {
            let names = names(&self.without_old_value);
            cautions.push(format!(
                "The agent gives no old value, so this stays as it is: {names}"
            ));
        }
        if let Some(earlier) = self.version_before_gap {
            cautions.push(format!(
                "The history skips from version {earlier} to {}, so an old value may be from {earlier}",
                self.version
            ));
        }

        cautions
    }

    /// The change that undoes the version. `None` if it would change nothing.
    pub fn prepare(&self, on_clash: OnClash) -> Result<Option<PreparedChange>> {
        let mut form = self.settings.form();

        for restoration in self.restorations.iter().rev() {
            if restoration.clash.is_none() || on_clash == OnClash::Overwrite {
                form.set(&restoration.path, restoration.old.clone());
            }
        }

        PreparedChange::of(&form, &self.settings)
    }
}

/// What the entries after the reverted one have changed.
struct LaterChanges {
    /// Each with its version, oldest first.
    fields: Vec<(String, FieldChange)>,
    /// Whether each of those entries names its fields.
    are_all_known: bool,
}

impl LaterChanges {
    fn after(index: usize, timeline: &Timeline) -> Self {
        let mut later = Self {
            fields: Vec::new(),
            are_all_known: true,
        };

        for index in timeline.indices_after(index) {
            let version = timeline.version_at(index).unwrap_or("?");
            let changes = timeline.changes_at(index);

            later.are_all_known &= changes.is_some();
            for change in changes.into_iter().flatten() {
                later.fields.push((version.to_owned(), change));
            }
        }

        later
    }

    /// An entry that only names a section need not have touched each field in it. In a list, though,
    /// the items may have moved.
    fn last_to_touch(&self, path: &Path) -> Option<&str> {
        let touches = |later: &FieldChange| {
            let replaces_parent = later.has_values() || path.is_in_list();
            later.path.starts_with(path) || (path.starts_with(&later.path) && replaces_parent)
        };

        let (version, _) = self.fields.iter().rfind(|(_, later)| touches(later))?;
        Some(version)
    }
}

fn is_secret(change: &FieldChange, form: &Form, timeline: &Timeline) -> bool {
    let is_unknown_field = change.path.get(form.current()).is_none();

    form.row_at(&change.path).secret
        || change.old.value().is_some_and(secrets::is_mask)
        || (is_unknown_field && timeline.is_named_like_secret(&change.path))
}

/// The value to restore. An audit table may keep each value as text, and a missing one as null.
fn old_value(change: &FieldChange, form: &Form) -> Option<Value> {
    let present = change.path.get(form.current());

    match &change.old {
        Recorded::Value(Value::Null) if !form.row_at(&change.path).nullable => None,
        Recorded::Value(Value::String(text)) if is_text_of(change.new.value(), present) => {
            Some(json::parse(text).unwrap_or_else(|_| text.as_str().into()))
        }
        old => old.value().cloned(),
    }
}

/// Whether `recorded` is `present`, written as JSON text.
fn is_text_of(recorded: Option<&Value>, present: Option<&Value>) -> bool {
    let parsed = recorded
        .and_then(Value::as_str)
        .and_then(|text| json::parse(text).ok());

    parsed.is_some() && parsed.as_ref() == present
}

/// Null and unset count as the same here.
fn is_same(one: Option<&Value>, other: Option<&Value>) -> bool {
    match (one.unwrap_or(&Value::Null), other.unwrap_or(&Value::Null)) {
        (one @ Value::Number(_), other @ Value::Number(_)) => json::is_stored_as(one, other),
        (one, other) => one == other,
    }
}

fn version_before_gap(timeline: &Timeline, index: usize) -> Option<u64> {
    let number_at = |index| timeline.version_at(index)?.parse::<u64>().ok();
    let earlier = number_at(timeline.indices_before(index).next()?)?;

    (number_at(index)?.saturating_sub(earlier) > 1).then_some(earlier)
}

fn no_old_values(version: &str) -> Error {
    let message = format!("the agent gives no old values for version {version}");

    Error::failed(message).with_hint("Set the fields yourself, if you know what they were")
}

fn names(paths: &[Path]) -> String {
    let names: Vec<String> = paths.iter().map(Path::to_string).collect();

    names.join(", ")
}
