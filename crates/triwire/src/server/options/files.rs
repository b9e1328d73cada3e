//! The options for large files.

use std::time::Duration;

#[cfg(feature = "options")]
use {super::parse::large_size, humantime::parse_duration};

options! {
    /// The part of [`ServerOptions`](super::ServerOptions) about files. They need the feature `files`, and S3 needs `s3`.
    #[derive(Clone, Debug, Default)]
    #[cfg_attr(feature = "options", derive(clap::Args), command(about = None, long_about = None))]
    #[non_exhaustive]
    pub struct FileOptions {
        /// Keep large files here, and serve them as links; S3 is set up by the AWS_* variables
        #[arg(long, env = "TRIWIRE_FILES", value_name = "DIR|s3://BUCKET/PREFIX", help_heading = FILES)]
        pub files: Option<String>,

        /// Sign each link, so that it works for this long without credentials (default: it needs its owner's)
        #[arg(long, env = "TRIWIRE_SIGN_LINKS", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = FILES)]
        pub sign_links: Option<Duration>,

        /// Remove an upload that no message has named in this time (default 1h)
        #[arg(long, env = "TRIWIRE_KEEP_UNUSED_FILES", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = FILES)]
        pub keep_unused_files: Option<Duration>,

        /// A part with more bytes than this becomes a file (default 1MiB)
        #[arg(long, env = "TRIWIRE_MAX_INLINE_SIZE", value_name = "SIZE", value_parser = large_size)]
        #[arg(help_heading = FILES)]
        pub max_inline_size: Option<u64>,

        /// The largest file (default 10GiB)
        #[arg(long, env = "TRIWIRE_MAX_FILE_SIZE", value_name = "SIZE", value_parser = large_size)]
        #[arg(help_heading = FILES)]
        pub max_file_size: Option<u64>,

        /// What all of one caller's files may take together (default 100GiB)
        #[arg(long, env = "TRIWIRE_MAX_CALLER_FILE_BYTES", value_name = "SIZE", value_parser = large_size)]
        #[arg(help_heading = FILES)]
        pub max_caller_file_bytes: Option<u64>,

        /// The most uploads at once, of which one caller gets half (default 64)
        #[arg(long, env = "TRIWIRE_MAX_UPLOADS", value_name = "N", help_heading = FILES)]
        pub max_uploads: Option<usize>,
    }
}

#[cfg(feature = "options")]
const FILES: &str = "Files";

#[cfg(feature = "files")]
impl FileOptions {
    pub(in crate::server) fn change(&self, policy: &mut triwire_files::FilePolicy) {
        policy.sign_links = self.sign_links.or(policy.sign_links);
        policy.keep_unused = self.keep_unused_files.unwrap_or(policy.keep_unused);
        policy.inline_bytes = self.max_inline_size.unwrap_or(policy.inline_bytes);
        policy.file_bytes = self.max_file_size.unwrap_or(policy.file_bytes);
        policy.caller_bytes = self.max_caller_file_bytes.unwrap_or(policy.caller_bytes);
        policy.uploads = self.max_uploads.unwrap_or(policy.uploads);
    }
}
