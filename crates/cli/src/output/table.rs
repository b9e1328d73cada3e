//! Rows of text in columns.

use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str, truncate_str};

use super::{Text, escape};

/// Without `--verbose` a cell is cut to this, except the last of its row, which may take twice as much.
const WIDEST_CELL: usize = 60;

impl Text {
    /// Writes a table under its title, or nothing if it has no rows. A column that is empty throughout is left out.
    pub(crate) fn table<const N: usize>(
        &mut self,
        title: &str,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> io::Result<()> {
        let cell = |column: usize, text: &str| {
            let widest = if column + 1 == N { 2 * WIDEST_CELL } else { WIDEST_CELL };
            truncate_str(&escape::line(text), if self.verbose { usize::MAX } else { widest }, "…").into_owned()
        };
        let rows = Vec::from_iter(rows.into_iter().map(|row| std::array::from_fn::<_, N, _>(|it| cell(it, &row[it]))));
        if rows.is_empty() {
            return Ok(());
        }
        let widths = (0..N).filter_map(|column| {
            let widest = rows.iter().map(|row| measure_text_width(&row[column])).max().filter(|width| *width > 0)?;
            Some((column, widest.max(header[column].len())))
        });
        let widths = Vec::from_iter(widths);
        self.close_block()?;
        let mut out = io::stdout().lock();
        if !title.is_empty() {
            writeln!(out, "\n{title}:")?;
        }
        for row in [&header.map(String::from)].into_iter().chain(&rows) {
            let cells = widths.iter().map(|(column, width)| pad_str(&row[*column], *width, Alignment::Left, None));
            writeln!(
                out,
                "{}{}",
                if title.is_empty() { "" } else { "  " },
                Vec::from_iter(cells).join("  ").trim_end()
            )?;
        }
        Ok(())
    }
}
