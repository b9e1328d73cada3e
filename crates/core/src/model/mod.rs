//! What the generated types gain by hand: constructors, conversions and questions to ask of them.

mod caller;
mod card;
mod chunks;
mod content;
mod id;
mod json;
mod security;
mod task;
mod webhook;

pub use caller::Caller;
pub use card::Binding;
pub use content::Parts;
pub use id::new_id;
