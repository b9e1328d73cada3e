use axum::response::{AppendHeaders, IntoResponse};
use http::StatusCode;
use serde_json::json;
use triwire::{ClientFactory, ServiceParameters};

use crate::scripted::Scripted;

const PAST: &str = "Thu, 01 Jan 2015 00:00:00 GMT";

/// Serves a card that is named for how many requests came before, and says that nothing changed to whoever asks.
async fn serving(headers: &'static [(&str, &str)]) -> Scripted {
    Scripted::start(move |request, earlier| {
        if ["if-none-match", "if-modified-since"].iter().any(|name| request.headers().contains_key(*name)) {
            return (StatusCode::NOT_MODIFIED, [("cache-control", "max-age=3600")]).into_response();
        }
        let card = json!({ "name": earlier.to_string(), "url": "/" });
        (AppendHeaders(headers.iter().copied()), axum::Json(card)).into_response()
    })
    .await
}

#[tokio::test]
async fn a_card_is_kept_as_its_headers_say() {
    let cases: [(&[_], _, _); 9] = [
        (&[("cache-control", "public, Max-Age=3600")], "000", 1),
        (&[("expires", "Fri, 01 Jan 2100 00:00:00 GMT")], "000", 1),
        (&[], "012", 3),
        (&[("expires", PAST)], "012", 3),
        (&[("cache-control", "max-age=3600"), ("age", "3600")], "012", 3),
        (&[("cache-control", "max-age=3600, no-store"), ("etag", "\"a\"")], "012", 3),
        (&[("cache-control", "max-age=0"), ("etag", "\"a\"")], "000", 2),
        (&[("cache-control", "no-cache, max-age=3600"), ("etag", "\"a\"")], "000", 2),
        (&[("last-modified", PAST)], "000", 2),
    ];
    for (headers, expected, requests) in cases {
        let (agent, factory, mut names) = (serving(headers).await, ClientFactory::new(), String::new());
        for _ in 0..3 {
            names += &factory.clone().card(&agent.url).await.unwrap().card.name;
        }
        assert_eq!((&*names, agent.seen().len()), (expected, requests), "{headers:?}");
    }
}

#[tokio::test]
async fn a_card_that_one_caller_fetched_is_not_shown_to_another() {
    let (agent, factory) = (serving(&[("cache-control", "max-age=3600")]).await, ClientFactory::new());
    let mut as_ann = ServiceParameters::default();
    as_ann.insert("authorization", "Bearer ann").unwrap();
    assert_eq!(factory.clone().parameters(as_ann).card(&agent.url).await.unwrap().card.name, "0");
    assert_eq!(factory.card(&agent.url).await.unwrap().card.name, "1");
}
