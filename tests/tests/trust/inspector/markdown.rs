//! The back end parses Markdown for its page, and for nobody else.

use http::Method;
use serde_json::json;
use triwire_tests::RawReply;

use super::{Page, inspected, last};

async fn parse(page: &Page, texts: &[&str]) -> RawReply {
    let request = page.raw.request(Method::POST, "/api/markdown").headers(page.headers.clone());
    RawReply::to(request.json(&json!({ "texts": texts }))).await
}

#[tokio::test]
async fn html_in_markdown_comes_back_as_text() {
    let (_agent, page) = inspected(|server| server).await;
    let events = json!([{ "start": { "kind": "paragraph" } }, { "text": "<script>*a*</script>" }, "end"]);
    assert_eq!(last(&parse(&page, &["<script>*a*</script>", ""]).await), json!({ "markdown": [events, []] }));
}

#[tokio::test]
async fn too_much_markdown_is_refused_and_so_is_another_origin() {
    let (_agent, page) = inspected(|server| server).await;
    let half = "a".repeat(600_000);
    assert_eq!(last(&parse(&page, &[&half, &half]).await)["error"]["name"], "TooLargeError");
    assert_eq!(parse(&page.with("sec-fetch-site", "cross-site"), &["a"]).await.status, 403);
}
