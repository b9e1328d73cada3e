//! The page's files, which are part of the binary, and the routes.

use http::{HeaderValue, Method, StatusCode, header};
use triwire_http::server::{self, Body};

#[derive(Clone, Copy, Debug)]
pub(crate) struct File {
    pub(crate) media_type: &'static str,
    pub(crate) text: &'static str,
}

macro_rules! page_file {
    ($media_type:literal, $name:literal) => {
        File { media_type: concat!($media_type, "; charset=utf-8"), text: include_str!(concat!("../page/", $name)) }
    };
}
pub(crate) use page_file;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    File(File),
    TrailingSlash,
    Card,
    Catalog,
    Call,
    Markdown,
    Form,
    Feed,
}

macro_rules! routes {
    ($($media_type:literal: $($name:literal)*;)*) => {
        const ROUTES: &[(&str, Route)] = &[
            ("/inspector", Route::File(page_file!("text/html", "index.html"))),
            ("/inspector/", Route::TrailingSlash),
            ("/inspector/api/card", Route::Card),
            ("/inspector/api/catalog", Route::Catalog),
            ("/inspector/api/call", Route::Call),
            ("/inspector/api/markdown", Route::Markdown),
            ("/inspector/api/form", Route::Form),
            ("/inspector/api/feed", Route::Feed),
            $($((concat!("/inspector/", $name), Route::File(page_file!($media_type, $name))),)*)*
        ];
    };
}

routes! {
    "text/css": "style/base.css" "style/frame.css" "style/content.css" "style/card.css" "style/chat.css"
        "style/tasks.css" "style/wire.css";
    "text/javascript": "main.js" "dom.js" "agent/backend.js" "agent/chunks.js" "agent/command.js"
        "agent/conversation.js" "agent/follow.js" "agent/json.js" "agent/markdown.js" "agent/session.js"
        "agent/task-log.js" "agent/traffic.js" "agent/turn.js" "content/entries.js" "content/exchange.js" "content/markdown.js"
        "content/notes.js" "content/parts.js" "content/prose.js" "content/widgets.js" "views/card.js" "views/chat.js"
        "views/composer.js" "views/credentials.js" "views/header.js" "views/reload.js" "views/tabs.js" "views/tasks.js"
        "views/timeline.js" "views/turn.js" "views/verdict.js" "views/wire.js"
        "agent/tapped.js" "content/fields.js" "views/form.js" "views/catalog.js";
}

impl Route {
    /// The route with this method, if the path is one of the inspector's.
    pub(crate) fn at(method: &Method, path: &str) -> Option<Self> {
        // Each call of the agent comes by here.
        if !path.starts_with("/inspector") {
            return None;
        }
        let (_, route) = ROUTES.iter().find(|(own, _)| *own == path)?;
        // A preflight is ours to refuse, since the server around us might grant it.
        let is_preflight = method == Method::OPTIONS && route.method() == Method::POST;
        (method == route.method() || is_preflight).then_some(*route)
    }

    pub(crate) fn all() -> impl Iterator<Item = (Method, &'static str)> {
        ROUTES.iter().map(|(path, route)| (route.method(), *path))
    }

    fn method(self) -> Method {
        match self {
            Self::Card | Self::Catalog | Self::Call | Self::Markdown | Self::Form | Self::Feed => Method::POST,
            Self::File(_) | Self::TrailingSlash => Method::GET,
        }
    }
}

impl File {
    pub(crate) fn respond(self) -> http::Response<Body> {
        server::respond_whole(Default::default(), self.media_type, self.text)
    }
}

/// Every link is relative, so that the page works under any proxy's prefix. That takes an address with no final slash.
pub(crate) fn redirect(to: &'static str) -> http::Response<Body> {
    let mut response = http::Response::new(Body::default());
    *response.status_mut() = StatusCode::TEMPORARY_REDIRECT;
    response.headers_mut().insert(header::LOCATION, HeaderValue::from_static(to));
    response
}
