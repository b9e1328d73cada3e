//! A line on standard error that shows long work going on. It is redrawn only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use triwire::{FileStream, TaskStatus};

use super::escape;

/// Dropping it clears the line.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:.dim} {wide_msg}");
        let line = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        Self(line.with_finish(ProgressFinish::AndClear))
    }

    pub(crate) fn show(&self, task_id: &str, status: Option<&TaskStatus>) {
        let Some(status) = status.filter(|status| !status.state().is_settled()) else { return };
        let text = status.message.as_ref().map(|message| message.text()).unwrap_or_default();
        self.say(&format!("{} {task_id} {text}", status.state()));
    }

    /// Says how many tasks are done. Off a terminal, as in a job's log, it writes a line at each ten thousand.
    pub(crate) fn count_tasks(&self, done: u64, total: Option<u64>) {
        let text = || format!("{done}{} tasks", total.map(|total| format!(" of {total}")).unwrap_or_default());
        if !self.0.is_hidden() {
            self.say(&text());
        } else if done > 0 && done.is_multiple_of(10_000) {
            notice!("{}", text());
        }
    }

    pub(crate) fn say(&self, text: &str) {
        if self.0.message().is_empty() && !self.0.is_hidden() {
            self.0.enable_steady_tick(Duration::from_millis(120));
        }
        self.0.set_message(escape::line(text).into_owned());
    }
}

/// A bar for a file on its way. Dropping it clears the line.
pub(crate) struct Transfer(ProgressBar);

impl Transfer {
    /// A bar, and the same content, which moves it.
    pub(crate) fn of(name: &str, content: FileStream) -> (Self, FileStream) {
        let (bar, template) = match content.size() {
            Some(size) => {
                (ProgressBar::new(size), "{prefix} {wide_bar:.cyan} {bytes}/{total_bytes} {bytes_per_sec} {eta}")
            }
            None => (ProgressBar::no_length(), "{prefix} {bytes} {bytes_per_sec}"),
        };
        bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        bar.set_prefix(console::truncate_str(&escape::line(name), 30, "…").into_owned());
        let moved = bar.clone();
        (Self(bar), content.on_progress(move |bytes| moved.inc(bytes)))
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
