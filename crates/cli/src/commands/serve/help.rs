//! A server's `-h`, which fits a screen. `--help` has every option.

use clap::Command;

/// The options that most people need, with a shorter text each.
const COMMON: [(&str, &str); 14] = [
    ("python", "Serve a Python executor, ADK agent or function"),
    ("node", "Serve a JavaScript executor or function"),
    ("exec", "Run a command for each turn"),
    ("openai", "Answer with a model at this endpoint"),
    ("model", "The model's name there"),
    ("proxy", "Serve another agent as our own"),
    ("config", "A TOML file of options, or of several agents"),
    ("resumable", "Go on with a turn that a crash has cut short"),
    ("host", "The address to listen at (default 127.0.0.1)"),
    ("port", "The port (default 41241)"),
    ("store", "memory, sqlite:PATH or postgres://…"),
    ("accept_api_key", "Let in only callers with a key"),
    ("admin_key", "Switch on the operator's console at /admin"),
    ("inspector", "Serve a page to try the agent at /inspector"),
];

pub(crate) fn brief(command: Command) -> Command {
    let shortened = command.mut_args(|option| match COMMON.iter().position(|(id, _)| option.get_id() == id) {
        Some(place) => {
            let takes_values = option.get_action().takes_values();
            let option = option.help(COMMON[place].1).display_order(place).help_heading(None);
            option.hide_env(true).hide_possible_values(takes_values)
        }
        None => option.hide(true),
    });
    shortened.after_help("--help lists every option, by topic.")
}
