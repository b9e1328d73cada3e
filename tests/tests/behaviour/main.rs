//! What a caller sees of a server, on real sockets. Each behaviour runs on every binding and store that it applies to.

mod cancel;
mod support;
