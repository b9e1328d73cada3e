//! Reading the lines of a recording that a replay needs.

use std::collections::HashMap;
use std::io::BufRead;

use serde::Deserialize;
use serde_json::value::RawValue;
use triwire_core::{AgentCard, Error, ErrorKind, Operation, Request, Result, StreamResponse, from_json};

use super::FORMAT;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(crate) enum Line<'a> {
    /// A tap has started, and counts its exchanges from 1 again.
    Start,
    Card(Box<AgentCard>),
    Call(Box<Request>),
    /// Its JSON, whose type depends on the call.
    Result(&'a [u8]),
    Event(Box<StreamResponse>),
    Error(Error),
    End,
}

/// A line's fields, each of which is read only if its kind has it.
#[derive(Deserialize)]
struct Fields<'a>(#[serde(borrow)] HashMap<String, &'a RawValue>);

/// Gives `take` each line with its exchange and its number in the file. An error names the line.
pub(crate) fn read(source: impl BufRead, mut take: impl FnMut(u64, usize, Line<'_>) -> Result<()>) -> Result<()> {
    let mut has_started = false;
    // A line that stops short is no fault where it is the last that its tap wrote.
    let mut cut_short = None;
    for (text, number) in source.split(b'\n').zip(1..) {
        let at_line =
            |cause: &dyn std::error::Error| Error::caused_by(ErrorKind::Setup, format!("line {number}"), cause);
        let text = text.map_err(|cause| Error::caused_by(ErrorKind::Setup, "cannot read it", &cause))?;
        if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
            return Err(Error::setup("it is UTF-16; save it as UTF-8"));
        }
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text).trim_ascii();
        if text.is_empty() {
            continue;
        }
        let fields = serde_json::from_slice::<Fields<'_>>(text);
        let is_start = fields.as_ref().is_ok_and(|fields| fields.text("kind") == "recording");
        if !is_start && !has_started {
            return Err(Error::setup("it is not a recording of `triwire tap`, with one JSON object to a line"));
        }
        has_started = true;
        if let Some(error) = cut_short.take().filter(|_| !is_start) {
            return Err(error);
        }
        match fields {
            Err(cause) if cause.is_eof() => cut_short = Some(at_line(&cause)),
            Err(cause) => return Err(at_line(&cause)),
            Ok(fields) => {
                let taken = fields
                    .line()
                    .and_then(|line| line.map_or(Ok(()), |line| take(fields.number("exchange"), number, line)));
                taken.map_err(|cause| at_line(&cause))?;
            }
        }
    }
    Ok(())
}

impl<'a> Fields<'a> {
    fn json(&self, name: &'static str) -> Result<&'a [u8]> {
        self.0.get(name).map(|value| value.get().as_bytes()).ok_or_else(|| Error::required(name))
    }

    fn text(&self, name: &'static str) -> String {
        self.json(name).and_then(from_json).unwrap_or_default()
    }

    fn number(&self, name: &'static str) -> u64 {
        self.json(name).and_then(from_json).unwrap_or_default()
    }

    /// `None` for the kinds that are there for people, and for any that a later release adds.
    fn line(&self) -> Result<Option<Line<'a>>> {
        Ok(Some(match &*self.text("kind") {
            "recording" if self.number("format") == FORMAT => Line::Start,
            "recording" => return Err(Error::setup(format!("this release reads only recordings of format {FORMAT}"))),
            "card" => Line::Card(from_json(self.json("card")?)?),
            "call" => {
                let operation = Operation::from_name(&self.text("operation"));
                let operation = operation.ok_or_else(|| Error::invalid("operation", "is not one of the protocol"))?;
                Line::Call(Box::new(operation.request_from_json(self.json("request")?)?))
            }
            "result" => Line::Result(self.json("result")?),
            "event" => Line::Event(from_json(self.json("event")?)?),
            "error" => {
                let kind = ErrorKind::from_reason(&self.text("reason")).unwrap_or(ErrorKind::Internal);
                Line::Error(Error::new(kind, self.text("message")))
            }
            "end" => Line::End,
            _ => return Ok(None),
        }))
    }
}
