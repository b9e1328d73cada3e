//! The agents in `--config`: one at its top, and one in each table `[agents.NAME]`.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use triwire::{ConfigFile, SecurityOptions, ServerOptions};

use super::Serve;
use super::agent::{AgentSpec, NONE_NAMED};
use crate::failure::Failure;

/// One table of the file.
pub(super) struct Table {
    pub(super) name: String,
    pub(super) agent: AgentSpec,
    pub(super) permissions: SecurityOptions,
    pub(super) file: ConfigFile,
}

pub(super) fn take_agents(file: &mut ConfigFile) -> Result<Vec<Table>, Failure> {
    let read = |(name, mut file): (String, ConfigFile)| {
        let settings = file.take_settings(|_| true)?;
        let (agent, permissions) = parse_table(&name, settings).map_err(|failure| failure.within(&file))?;
        Ok(Table { name, agent, permissions, file })
    };
    file.take_tables("agents")?.into_iter().map(read).collect()
}

fn parse_table(name: &str, mut settings: Vec<(String, String)>) -> Result<(AgentSpec, SecurityOptions), Failure> {
    // The variables describe the agent at the root, and must not leak into the others.
    let command = SecurityOptions::augment_args(AgentSpec::augment_args(Command::new("serve")));
    let command = command.mut_args(|option| option.env(None));
    if let Some((flag, _)) = settings.iter().find(|(flag, _)| option(&command, flag).is_none()) {
        let is_the_servers = option(&ServerOptions::augment_args(Command::default()), flag).is_some();
        let why = if is_the_servers { "is for the whole server, and belongs at the top" } else { "is not an option" };
        return Err(Failure::Usage(format!("{flag} {why}")));
    }
    // Commands and models have no name of their own, and would all be listed alike.
    let has = |wanted: &str| settings.iter().any(|(flag, _)| flag == wanted);
    if !has("name") && (has("exec") || has("openai")) {
        settings.push(("name".into(), name.into()));
    }
    let matches = parse(command, settings, Vec::new())?;
    let agent = AgentSpec::from_arg_matches(&matches).map_err(usage)?.checked(&matches)?;
    if !agent.is_named() {
        return Err(Failure::Usage(NONE_NAMED.replace("--", "")));
    }
    Ok((agent, SecurityOptions::from_arg_matches(&matches).map_err(usage)?))
}

/// The agent of the command line, with the file's settings where neither a flag nor a variable has one.
pub(super) fn take_root(file: &mut ConfigFile, given: AgentSpec, matches: &ArgMatches) -> Result<AgentSpec, Failure> {
    let own = AgentSpec::augment_args(Command::default());
    let mut settings = file.take_settings(|flag| option(&own, flag).is_some())?;
    settings.retain(|(flag, _)| {
        let source = option(&own, flag).and_then(|option| matches.value_source(option.get_id().as_str()));
        source.is_none_or(|source| source == ValueSource::DefaultValue)
    });
    if settings.is_empty() {
        return given.checked(matches);
    }
    let command = Serve::augment_args(Command::new("serve"));
    let matches = parse(command, settings, std::env::args_os().skip(2).collect()).map_err(|it| it.within(file))?;
    AgentSpec::from_arg_matches(&matches).map_err(usage)?.checked(&matches)
}

fn parse(command: Command, settings: Vec<(String, String)>, mut words: Vec<OsString>) -> Result<ArgMatches, Failure> {
    for (flag, value) in settings {
        let is_switch = option(&command, &flag).is_some_and(|option| !option.get_action().takes_values());
        match &*value {
            "true" if is_switch => words.push(format!("--{flag}").into()),
            "false" if is_switch => {}
            _ => words.push(format!("--{flag}={value}").into()),
        }
    }
    command.no_binary_name(true).try_get_matches_from(words).map_err(usage)
}

fn option<'a>(command: &'a Command, flag: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|option| option.get_long() == Some(flag))
}

fn usage(error: clap::Error) -> Failure {
    Failure::from_usage(&error)
}
