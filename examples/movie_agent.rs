//! A chat model with two tools on The Movie Database. `Chat` streams its answers, gives it the earlier turns of its
//! context, stops it on a cancel, and pauses the task when it asks a question.

use std::env;

use anyhow::Context;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use triwire::prelude::*;
use triwire_agents::{Chat, Tool};

const PROMPT: &str = "You answer questions about films and the people who make them. Look facts up with your tools. \
                      When a title or a name fits several results, call ask_user to ask which is meant.";

#[derive(Deserialize, Serialize, JsonSchema)]
struct Search {
    /// The title or the name to look for.
    query: String,
}

/// The few fields of a film or a person that the model needs. The rest would only cost tokens.
#[derive(Deserialize, Serialize)]
struct Found {
    #[serde(alias = "title")]
    name: String,
    #[serde(alias = "first_air_date", skip_serializing_if = "Option::is_none")]
    release_date: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overview: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    known_for: Option<Vec<Found>>,
}

fn search(name: &str, description: &str, url: String, token: String) -> Tool {
    let http = reqwest::Client::new();
    Tool::new(name, description, move |search: Search, _turn| {
        let request = http.get(&url).bearer_auth(&token).query(&search);
        async move {
            let mut page: Value = request.send().await?.error_for_status()?.json().await?;
            let found: Vec<Found> = serde_json::from_value(page["results"].take())?;
            Ok(found.into_iter().take(5).collect::<Vec<_>>())
        }
    })
}

fn required(name: &str, meaning: &str) -> anyhow::Result<String> {
    env::var(name).ok().filter(|value| !value.is_empty()).with_context(|| format!("set {name} to {meaning}"))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = ServerOptions::from_args();
    let token = required("TMDB_API_TOKEN", "your API read access token from themoviedb.org")?;
    let tmdb = env::var("TMDB_BASE_URL").unwrap_or_else(|_| "https://api.themoviedb.org/3".into());
    let base_url = required("OPENAI_BASE_URL", "an OpenAI-compatible endpoint, such as https://api.openai.com/v1")?;

    let chat = Chat::new(&base_url, &required("OPENAI_MODEL", "the name of a model that can call tools")?)?
        .api_key(&required("OPENAI_API_KEY", "the endpoint's key, or to anything if it needs none")?)?
        .system_prompt(PROMPT)
        .tool(search("search_movies", "Finds films by title", format!("{tmdb}/search/movie"), token.clone()))
        .tool(search("search_people", "Finds actors and crew by name", format!("{tmdb}/search/person"), token));

    let skill = AgentSkill::new("movies", "Films and people", "Answers questions about films and actors.", ["movies"]);
    let card = (chat.card().with_name("Movie agent").with_description("Knows films, through The Movie Database."))
        .with_skills([skill.with_examples(["When did Dune come out?"])]);
    Ok(Server::new(card, chat).options(options).run().await?)
}
