//! A weather agent that answers in Chinese, over the three standard bindings and a fourth of its own.

mod dialect;

use clap::Parser;
use tokio::net::TcpListener;
use triwire::AgentInterface;
use triwire::prelude::*;

const WEATHER: [(&str, &str, i32); 3] = [("北京", "晴", 25), ("上海", "多云", 27), ("深圳", "雷阵雨", 30)];

/// Serves a weather agent
#[derive(Parser)]
struct Options {
    /// The port to listen at
    #[arg(long, default_value_t = 3001)]
    port: u16,
}

async fn look_up(turn: Turn) -> Result<Outcome, AgentError> {
    let question = turn.text();
    let answer: String = (WEATHER.iter().filter(|(city, ..)| question.contains(city)))
        .map(|(city, sky, celsius)| format!("{city}今天{sky}，气温 {celsius}°C。"))
        .collect();
    if answer.is_empty() {
        return Ok(Outcome::input_required("请问您想查询哪个城市？目前支持北京、上海和深圳。"));
    }
    Ok(Artifact::named("weather-result", answer).into())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let listener = TcpListener::bind(("127.0.0.1", Options::parse().port)).await?;
    let skill = AgentSkill::new("weather_lookup", "天气查询", "查询北京、上海或深圳的天气", ["weather"]);
    let card = AgentCard::new("天气助手", "回答城市天气的问题")
        .with_skills([skill.with_examples(["北京今天天气怎么样？"])])
        .with_default_input_modes(["text/plain"])
        .with_default_output_modes(["text/plain"])
        .with_supported_interfaces([AgentInterface::new(dialect::PATH, dialect::NAME, "1.0")]);

    let mounted = Server::new(card, look_up).mount().await?;
    let app = mounted.router().merge(dialect::router(Client::new(mounted.handler().clone())));
    eprintln!("The weather agent is listening at {}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
