#![doc = include_str!("../README.md")]

mod bounds;
mod effort;
mod field;
mod form;
mod schema;
mod skill;

pub use field::{Field, FieldKind};
pub use form::{AnsweredBy, Form, Misfit, Relay};
pub use schema::{Schema, Violation};
#[doc(no_inline)]
pub use schemars::{self, JsonSchema};
pub use skill::SkillType;
