//! The operator's console. It is only files: the page calls the operator's API with the credential that is typed into it.

use http::Method;
use triwire_http::server::Body;

use crate::guard;
use crate::page::{File, page_file, redirect};

macro_rules! files {
    ($($media_type:literal: $($name:literal)*;)*) => {
        const FILES: &[(&str, File)] = &[
            ("", page_file!("text/html", "console/index.html")),
            $($((concat!("/page/", $name), page_file!($media_type, $name)),)*)*
        ];
    };
}

files! {
    "text/css": "style/base.css" "style/frame.css" "style/content.css" "style/console.css";
    "text/javascript": "dom.js" "console/actions.js" "console/api.js" "console/data.js" "console/main.js"
        "console/overview.js" "console/task.js" "console/tasks.js" "console/widgets.js";
}

/// The console's answer to a request for this path below `/admin`, if the path is one of its own.
pub fn console(method: &Method, path: &str) -> Option<http::Response<Body>> {
    let mut response = match path {
        _ if method != Method::GET => return None,
        "/" => redirect("../admin"),
        _ => FILES.iter().find(|(own, _)| *own == path)?.1.respond(),
    };
    response.headers_mut().extend(guard::policy());
    Some(response)
}
