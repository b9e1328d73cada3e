//! An agent's Markdown as events, from which the page builds elements. No HTML is made, and an agent's stays text.

use futures_util::{StreamExt, stream};
use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{Alignment, Event as Parsed, LinkType, Options, Parser, Tag, TextMergeStream};
use serde::{Deserialize, Serialize};
use triwire_core::{Error, ErrorKind};

use crate::lines::{Line, Lines};

/// An agent's own inspector reads Markdown for any visitor, so one request may not ask for much.
const MAX_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MarkdownParams {
    texts: Vec<String>,
}

/// A list, and no tree, so that nothing recurses however deep a text nests.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Event {
    Start(Element),
    Text(String),
    End,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(crate) enum Element {
    Paragraph,
    Heading { level: u8 },
    Quote,
    CodeBlock,
    List { start: Option<u64> },
    Item,
    Rule,
    Table { alignments: Vec<&'static str> },
    HeadRow,
    Row,
    Cell,
    Emphasis,
    Strong,
    Strikethrough,
    Code,
    Link { url: String },
    Image { url: String },
}

/// One line, with the events of each text.
pub(crate) fn parse(MarkdownParams { texts }: MarkdownParams) -> Lines {
    let line = async move {
        // An empty text takes some work too.
        if texts.iter().map(|text| text.len() + 1).sum::<usize>() > MAX_BYTES {
            return Err(Error::too_large("the Markdown", MAX_BYTES));
        }
        let parsed = tokio::task::spawn_blocking(move || texts.iter().map(|text| events(text)).collect()).await;
        parsed
            .map(Line::Markdown)
            .map_err(|cause| Error::caused_by(ErrorKind::Internal, "cannot read Markdown", &cause))
    };
    stream::once(line).boxed()
}

fn events(text: &str) -> Vec<Event> {
    let mut events = Vec::new();
    // For each open element, whether an address in it is to become a link.
    let mut takes_links = Vec::new();
    for parsed in TextMergeStream::new(Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)) {
        let finds_links = takes_links.last().copied().unwrap_or(true);
        match parsed {
            Parsed::Start(tag) => {
                takes_links
                    .push(finds_links && !matches!(tag, Tag::CodeBlock(_) | Tag::Link { .. } | Tag::Image { .. }));
                events.push(Event::Start(element(tag)));
            }
            Parsed::End(_) => {
                takes_links.pop();
                events.push(Event::End);
            }
            Parsed::Text(text) if finds_links => add_with_links(&text, &mut events),
            Parsed::Text(text) | Parsed::Html(text) | Parsed::InlineHtml(text) => {
                events.push(Event::Text(text.to_string()))
            }
            Parsed::Code(code) => events.extend(span(Element::Code, &code)),
            Parsed::SoftBreak | Parsed::HardBreak => events.push(Event::Text("\n".into())),
            Parsed::Rule => events.extend([Event::Start(Element::Rule), Event::End]),
            // The rest come from extensions that are switched off.
            _ => {}
        }
    }
    events
}

fn element(tag: Tag) -> Element {
    match tag {
        Tag::Heading { level, .. } => Element::Heading { level: level as u8 },
        Tag::BlockQuote(_) => Element::Quote,
        Tag::CodeBlock(_) => Element::CodeBlock,
        Tag::List(start) => Element::List { start },
        Tag::Item => Element::Item,
        Tag::Table(columns) => Element::Table { alignments: columns.into_iter().map(alignment).collect() },
        Tag::TableHead => Element::HeadRow,
        Tag::TableRow => Element::Row,
        Tag::TableCell => Element::Cell,
        Tag::Emphasis => Element::Emphasis,
        Tag::Strong => Element::Strong,
        Tag::Strikethrough => Element::Strikethrough,
        Tag::Link { link_type: LinkType::Email, dest_url, .. } => Element::Link { url: format!("mailto:{dest_url}") },
        Tag::Link { dest_url, .. } => Element::Link { url: dest_url.to_string() },
        Tag::Image { dest_url, .. } => Element::Image { url: dest_url.to_string() },
        // A block of HTML too.
        _ => Element::Paragraph,
    }
}

/// As CSS names it.
fn alignment(column: Alignment) -> &'static str {
    match column {
        Alignment::None => "start",
        Alignment::Left => "left",
        Alignment::Center => "center",
        Alignment::Right => "right",
    }
}

/// CommonMark makes no link of a bare address, but agents write many.
fn add_with_links(text: &str, events: &mut Vec<Event>) {
    for piece in LinkFinder::new().kinds(&[LinkKind::Url]).spans(text) {
        match piece.kind() {
            Some(_) => events.extend(span(Element::Link { url: piece.as_str().into() }, piece.as_str())),
            None => events.push(Event::Text(piece.as_str().into())),
        }
    }
}

fn span(element: Element, text: &str) -> [Event; 3] {
    [Event::Start(element), Event::Text(text.into()), Event::End]
}
