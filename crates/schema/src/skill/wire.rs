//! The JSON of the draft Media Type Schemas, version 1.
//!
//! One edition of it lists each skill's media types itself, and another leaves that to the draft Skill Invocation Hints.
//! We write both, and read either.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use triwire_core::{AgentCard, AgentExtension, Error, Result, read_json};

use super::SkillType;
use crate::Schema;

const SCHEMAS: &str = "https://a2a-protocol.org/extensions/media-type-schemas/v1";
const HINTS: &str = "https://a2a-protocol.org/extensions/skill-invocation-hints/v1";
pub(super) const URIS: [&str; 2] = [SCHEMAS, HINTS];
/// Of skills, or of schemas. Each skill is looked for among all schemas.
const MAX_ENTRIES: usize = 512;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    schemas: Vec<SchemaEntry>,
    skills: Vec<SkillEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SchemaEntry {
    media_type: String,
    schema: Option<Value>,
    url: Option<String>,
    dialect: Option<String>,
    /// Shared by all skills that use it.
    #[serde(skip)]
    built: OnceLock<Schema>,
}

#[derive(Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct SkillEntry {
    skill_id: String,
    canonical_input_mode: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    canonical_output_mode: Option<String>,
}

pub(super) fn extensions(skills: &[&SkillType]) -> [AgentExtension; 2] {
    let typed = skills.iter().flat_map(|skill| [Some(&skill.input), skill.output.as_ref()]).flatten();
    let schemas: Vec<Value> =
        typed.map(|typed| json!({ "mediaType": typed.media_type, "schema": typed.schema.json() })).collect();
    let entry = |skill: &&SkillType| SkillEntry {
        skill_id: skill.id.clone(),
        canonical_input_mode: skill.input.media_type.clone(),
        canonical_output_mode: skill.output.as_ref().map(|output| output.media_type.clone()),
    };
    let skills = json!(skills.iter().map(entry).collect::<Vec<_>>());
    [
        AgentExtension::new()
            .with_uri(SCHEMAS)
            .with_description("The JSON Schema of each skill's input and output.")
            .with_params([("schemas", schemas.into()), ("skills", skills.clone())]),
        AgentExtension::new()
            .with_uri(HINTS)
            .with_description("A data part with a skill's input type calls that skill.")
            .with_params([("skills", skills)]),
    ]
}

fn params(card: &AgentCard) -> Result<Params> {
    let of = |uri| match card.extension(uri).and_then(|extension| extension.params.as_ref()) {
        Some(params) => read_json(json!(params)),
        None => Ok(Params::default()),
    };
    let mut params: Params = of(SCHEMAS)?;
    let mut hints = of(HINTS)?.skills;
    if [params.schemas.len(), params.skills.len(), hints.len()].into_iter().any(|count| count > MAX_ENTRIES) {
        return Err(Error::invalid("params", format_args!("has more than {MAX_ENTRIES} skills or schemas")));
    }
    hints.retain(|hint| !params.skills.contains(hint));
    params.skills.extend(hints);
    Ok(params)
}

impl Params {
    fn entry(&self, media_type: &str) -> Option<&SchemaEntry> {
        self.schemas.iter().find(|entry| matches(&entry.media_type, media_type))
    }

    /// One that is given by a URL is not fetched, and lets anything pass.
    fn typed(&self, media_type: &str) -> super::Typed {
        let schema = self.entry(media_type).map_or_else(|| Schema::new(json!({})), SchemaEntry::to_schema);
        super::Typed { media_type: media_type.into(), schema }
    }
}

impl SchemaEntry {
    fn to_schema(&self) -> Schema {
        let build = || {
            let mut schema = self.schema.clone().unwrap_or_else(|| json!({}));
            if let (Some(keywords), Some(dialect)) = (schema.as_object_mut(), self.dialect.as_deref()) {
                keywords.entry("$schema").or_insert(dialect.into());
            }
            Schema::new(schema)
        };
        self.built.get_or_init(build).clone()
    }
}

pub(super) fn read(card: &AgentCard) -> Vec<SkillType> {
    let params = params(card).unwrap_or_default();
    let skill = |entry: &SkillEntry| SkillType {
        id: entry.skill_id.clone(),
        input: params.typed(&entry.canonical_input_mode),
        output: entry.canonical_output_mode.as_deref().map(|mode| params.typed(mode)),
    };
    let mut seen = BTreeSet::new();
    card.skills
        .iter()
        .filter(|listed| seen.insert(&listed.id))
        .filter_map(|listed| params.skills.iter().find(|entry| entry.skill_id == listed.id))
        .map(skill)
        .collect()
}

/// Whether a part's media type is the declared one, and has at least its parameters (section 4.2).
pub(super) fn matches(declared: &str, given: &str) -> bool {
    let pieces = |media_type: &str| -> Vec<String> {
        let normal = |piece: &str| match piece.split_once('=') {
            Some((name, value)) => format!("{}={}", name.trim().to_ascii_lowercase(), value.trim().trim_matches('"')),
            None => piece.trim().to_ascii_lowercase(),
        };
        media_type.split(';').map(normal).collect()
    };
    let (declared, given) = (pieces(declared), pieces(given));
    declared.first() == given.first() && declared.iter().all(|piece| given.contains(piece))
}

/// The rules of section 3.1 that the card breaks.
pub(super) fn faults(card: &AgentCard) -> Vec<String> {
    let params = match params(card) {
        Ok(params) => params,
        Err(error) => return vec![format!("the parameters cannot be read: {error}")],
    };
    let mut faults = Vec::new();
    let mut require = |holds: bool, fault: String| faults.extend((!holds).then_some(fault));
    let mut seen = BTreeSet::new();
    for SchemaEntry { media_type, schema, url, dialect, .. } in &params.schemas {
        require(media_type.contains('/') && !media_type.contains('*'), format!("{media_type:?} is not one media type"));
        require(seen.insert(media_type.to_ascii_lowercase()), format!("{media_type} has two schemas"));
        require(schema.is_some() != url.is_some(), format!("{media_type} needs either a schema or a url"));
        require(
            url.as_ref().is_none_or(|url| url.starts_with("https://")),
            format!("the url of {media_type} is not https"),
        );
        // The draft allows other languages, and references and patterns that we do not follow.
        let is_ours_to_judge =
            dialect.is_none() && schema.as_ref().is_some_and(|json| crate::bounds::check_schema(json).is_ok());
        if let Some(error) = params.typed(media_type).schema.check_usable().err().filter(|_| is_ours_to_judge) {
            require(false, format!("{media_type}: {error}"));
        }
    }
    let (mut ids, mut inputs) = (BTreeSet::new(), BTreeSet::new());
    for SkillEntry { skill_id, canonical_input_mode, canonical_output_mode } in &params.skills {
        require(ids.insert(skill_id), format!("the skill {skill_id:?} has two entries"));
        require(
            inputs.insert(canonical_input_mode.to_ascii_lowercase()),
            format!("two skills take {canonical_input_mode}"),
        );
        let Some(skill) = card.skills.iter().find(|skill| skill.id == *skill_id) else {
            require(false, format!("the card has no skill {skill_id:?}"));
            continue;
        };
        let modes =
            [(Some(canonical_input_mode), &skill.input_modes), (canonical_output_mode.as_ref(), &skill.output_modes)];
        for (mode, listed) in modes.into_iter().filter_map(|(mode, listed)| Some((mode?, listed))) {
            require(
                listed.iter().any(|each| matches(each, mode)),
                format!("the skill {skill_id:?} does not list {mode}"),
            );
            require(params.entry(mode).is_some(), format!("{mode} has no schema"));
        }
    }
    faults
}
