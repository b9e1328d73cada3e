//! About what the structure of a protobuf request takes in memory, whichever version's it is.

use prost::encoding::{WireType, decode_key, decode_varint};

/// On average over a part, a value, a text and the four messages that make an object with one field.
const MESSAGE_BYTES: usize = 128;
/// Decoders stop here.
const DEEPEST: usize = 100;

pub(crate) fn of_protobuf(request: &[u8]) -> usize {
    let mut messages = 0;
    count(request, &mut Vec::new(), &mut messages);
    messages * MESSAGE_BYTES
}

/// Counts whatever reads as a nested message, until something does not. Text seldom does for long.
fn count(mut bytes: &[u8], path: &mut Vec<u32>, messages: &mut usize) -> Option<()> {
    while !bytes.is_empty() {
        let (tag, wire_type) = decode_key(&mut bytes).ok()?;
        let length = match wire_type {
            WireType::LengthDelimited => decode_varint(&mut bytes).ok()?.try_into().ok()?,
            WireType::Varint => decode_varint(&mut bytes).ok().map(|_| 0)?,
            WireType::SixtyFourBit => 8,
            WireType::ThirtyTwoBit => 4,
            WireType::StartGroup | WireType::EndGroup => 0,
        };
        let field;
        (field, bytes) = bytes.split_at_checked(length)?;
        if wire_type == WireType::LengthDelimited {
            *messages += 1;
            path.push(tag);
            // A part's text or file stays as it is, even if it is itself protobuf.
            if path.len() <= DEEPEST && !matches!(path[..], [1 | 2, 5, 1 | 2]) {
                count(field, path, messages);
            }
            path.pop();
        }
    }
    Some(())
}
