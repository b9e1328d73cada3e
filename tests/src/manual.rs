//! The manual's Rust blocks, as doctests.

#[doc = include_str!("../../CONTRIBUTING.md")]
struct Contributing;

#[doc = include_str!("../../docs/agents.md")]
struct Agents;

#[doc = include_str!("../../docs/bindings.md")]
struct Bindings;

#[doc = include_str!("../../docs/clients.md")]
struct Clients;

#[doc = include_str!("../../docs/deployment.md")]
struct Deployment;

#[doc = include_str!("../../docs/durability.md")]
struct Durability;

#[doc = include_str!("../../docs/files.md")]
struct Files;

#[doc = include_str!("../../docs/options.md")]
struct Options;

#[doc = include_str!("../../docs/security.md")]
struct Security;

#[doc = include_str!("../../docs/serve.md")]
struct Serve;

#[doc = include_str!("../../docs/sign-on.md")]
struct SignOn;

#[doc = include_str!("../../docs/skills.md")]
struct Skills;

#[doc = include_str!("../../docs/steps.md")]
struct Steps;

#[doc = include_str!("../../docs/tap.md")]
struct Tap;

#[doc = include_str!("../../docs/tutorial.md")]
struct Tutorial;

#[doc = include_str!("../../README.md")]
struct Readme;
