//! Links to files, and ranges of them.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full};
use percent_encoding::percent_decode_str;
use tempfile::TempDir;
use triwire_core::{AgentCard, Caller};
use triwire_files::{FilePolicy, FileRoutes, FileStore, Files};
use triwire_http::server::Body;
use triwire_server::files::FileBackend;
use triwire_server::{Handler, MemoryStore, Turn};

use crate::block_on;

const CONTENT: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
const DAY: Duration = Duration::from_secs(86_400);

/// One owner's file, and the pieces of a signed link to it.
struct Upload {
    files: Arc<Files>,
    handler: Handler,
    routes: FileRoutes,
    pieces: Vec<(String, String)>,
    _folder: TempDir,
}

static UPLOAD: LazyLock<Upload> = LazyLock::new(|| block_on(Upload::new()));

/// The first line is a link, in which `{id}`, `{owner}`, `{expires}` and `{signature}` stand for the true ones. The second
/// is a `Range`. Another caller gets the file only with all four, and then exactly the bytes that the reply names.
pub fn check(input: &[u8]) {
    let upload = &*UPLOAD;
    let text = String::from_utf8_lossy(input);
    let (template, range) = text.split_once('\n').unwrap_or((&text, ""));
    let mut link = template.to_owned();
    for (name, value) in &upload.pieces {
        link = link.replace(&format!("{{{name}}}"), value);
    }
    let decoded = percent_decode_str(&link).decode_utf8_lossy();
    let is_signed = upload.pieces.iter().all(|(_, value)| decoded.contains(value));
    let stranger = Caller::new("stranger");
    block_on(async {
        let scope = upload.handler.scope_of("", Some(&stranger)).unwrap();
        let opened = upload.files.open(&scope, &link).await;
        assert!(is_signed || !matches!(opened, Ok(Some(_))), "{link}");

        let request = Request::get(&link).header(header::RANGE, range.trim()).extension(stranger);
        let Ok(request) = request.body(Full::<Bytes>::default()) else { return };
        let Ok(response) = upload.routes.handle(request).await else { return };
        assert!(is_signed, "{link}");
        check_content(response).await;
    });
}

async fn check_content(response: Response<Body>) {
    let (head, body) = response.into_parts();
    let expected = match head.status {
        StatusCode::OK => CONTENT,
        StatusCode::RANGE_NOT_SATISFIABLE => &[],
        _ => {
            let said = head.headers[header::CONTENT_RANGE].to_str().unwrap();
            let bounds: Vec<usize> = said.split([' ', '-', '/']).filter_map(|number| number.parse().ok()).collect();
            &CONTENT[bounds[0]..=bounds[1]]
        }
    };
    assert_eq!(head.headers[header::CONTENT_LENGTH], expected.len().to_string());
    assert_eq!(body.collect().await.unwrap().to_bytes(), expected);
}

impl Upload {
    async fn new() -> Self {
        // A static is never dropped, so the folder is where `cargo clean` removes it.
        let folder = tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
        let mut policy = FilePolicy::default();
        policy.keep_unused = DAY;
        policy.sign_links = Some(DAY);
        let place = FileStore::folder(folder.path());
        let files = Arc::new(Files::open(&place, policy, Arc::new(MemoryStore::new()), "/files").await.unwrap());
        let handler = Handler::new(AgentCard::new("Echo", "Echoes"), |turn: Turn| async move { Ok(turn.text()) });
        let routes = FileRoutes::new("/files", files.clone(), handler.clone());

        let request = Request::put("/files/letters.txt").extension(Caller::new("owner"));
        let created = routes.handle(request.body(Full::new(Bytes::from(CONTENT))).unwrap()).await.unwrap();
        let link = created.headers()[header::LOCATION].to_str().unwrap();
        let fields = link.replace("/files/", "id=").replace('?', "&");
        let pieces = fields.split('&').filter_map(|field| field.split_once('='));
        let pieces: Vec<_> = pieces.map(|(name, value)| (name.into(), value.into())).collect();
        assert_eq!(pieces.len(), 4, "{link}");
        Self { files, handler, routes, pieces, _folder: folder }
    }
}
