//! A response's body that keeps each large frame in the ledger, and gives it out in blocks.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body as _, Frame, SizeHint};

use super::BLOCK_BYTES;
use super::ledger::{Ledger, Unsent};
use crate::server::{Body, BoxError};

pub(super) struct CountedBody {
    state: State,
    /// The bytes that are still to come, if that is known.
    length: Option<u64>,
    ledger: Arc<Ledger>,
    limit: usize,
}

enum State {
    /// Small frames pass straight through.
    Passing(Body),
    /// The body is in the ledger, under this ticket.
    Parked(u64),
}

impl CountedBody {
    pub(super) fn new(body: Body, ledger: Arc<Ledger>, limit: usize) -> Self {
        Self { length: body.size_hint().exact(), state: State::Passing(body), ledger, limit }
    }

    /// The block is a copy, since a slice in the connection's buffers would keep the whole frame alive.
    fn next_block(&mut self, mut unsent: Unsent) -> Frame<Bytes> {
        let block = Bytes::copy_from_slice(&unsent.frame.split_to(BLOCK_BYTES.min(unsent.frame.len())));
        self.state =
            if unsent.frame.is_empty() { State::Passing(unsent.rest) } else { State::Parked(self.ledger.park(unsent)) };
        Frame::data(block)
    }
}

impl http_body::Body for CountedBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let this = self.get_mut();
        let frame = match &mut this.state {
            State::Parked(ticket) => {
                let unsent = this.ledger.take(*ticket).ok_or("the caller stopped reading while memory was short")?;
                this.next_block(unsent)
            }
            State::Passing(body) => {
                let Some(frame) = ready!(Pin::new(&mut *body).poll_frame(cx)?) else { return Poll::Ready(None) };
                match frame.data_ref() {
                    Some(data) if data.len() > BLOCK_BYTES => {
                        // A response that has begun cannot be refused, so this frame goes on even if it does not fit.
                        this.ledger.make_room(data.len(), this.limit);
                        let _share = this.ledger.share(data.len());
                        let unsent = Unsent { frame: data.clone(), rest: std::mem::take(body), _share };
                        this.next_block(unsent)
                    }
                    _ => frame,
                }
            }
        };
        if let Some(length) = &mut this.length {
            *length = length.saturating_sub(frame.data_ref().map_or(0, Bytes::len) as u64);
        }
        Poll::Ready(Some(Ok(frame)))
    }

    fn is_end_stream(&self) -> bool {
        matches!(&self.state, State::Passing(body) if body.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        self.length.map(SizeHint::with_exact).unwrap_or_default()
    }
}

impl Drop for CountedBody {
    fn drop(&mut self) {
        if let State::Parked(ticket) = self.state {
            self.ledger.take(ticket);
        }
    }
}
