//! The reference in docs/cli.md is what `--help` says. `UPDATE_DOCS=1` rewrites it.

use crate::support::run;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/cli.md");
const MARK: &str = "<!-- The rest is written from --help by crates/cli/tests/command/reference.rs. -->\n";
/// Groups of options that many commands have, and that are listed once.
const SHARED: [&str; 3] = ["Agent:", "Credentials:", "Output:"];
/// docs/serve.md and docs/deployment.md have their options.
const SERVERS: [&str; 2] = ["serve", "demo-server"];

/// The groups of a command's help, with each option on one line.
async fn groups(command: &str) -> Vec<String> {
    let words: Vec<&str> = command.split_whitespace().chain(["-h"]).collect();
    let help = run(&words).await.text().replace("\n          ", "  ").replace("=]", "]");
    let own = |group: &str| group.lines().filter(|line| !line.contains("Print help")).collect::<Vec<_>>().join("\n");
    help.split("\n\n").map(own).filter(|group| group != "Options:").collect()
}

#[tokio::test]
async fn the_reference_says_what_help_says() {
    let shared: Vec<String> = groups("send").await.into_iter().filter(|group| is_shared(group)).collect();
    let mut reference = format!("\n## Shared options\n\n```text\n{}\n```\n", shared.join("\n\n"));
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let groups = groups(&command).await;
        if let Some(list) = groups.iter().find_map(|group| group.strip_prefix("Commands:\n")) {
            let names = list.lines().rev().filter_map(|line| line.split_whitespace().next());
            let clients = names.filter(|name| *name != "help" && !SERVERS.contains(name));
            commands.extend(clients.map(|name| format!("{command} {name}")));
            continue;
        }
        let (common, own): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| shared.contains(group));
        reference += &format!("\n## triwire{command}\n\n{}.\n\n```text\n{}\n```\n", own[0], own[1..].join("\n\n"));
        let names: Vec<&str> = common.iter().filter_map(|group| group.split(':').next()).collect();
        if !names.is_empty() {
            reference += &format!("\nShared options: {}.\n", names.join(", "));
        }
    }
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (prose, written) = page.split_once(MARK).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(PAGE, [prose, MARK, &reference].concat()).unwrap();
    }
    assert!(written == reference, "docs/cli.md differs from --help; run this test with UPDATE_DOCS=1");
}

fn is_shared(group: &str) -> bool {
    SHARED.iter().any(|heading| group.starts_with(heading))
}

#[tokio::test]
async fn a_servers_short_help_fits_a_screen_and_its_long_help_has_the_rest() {
    for (command, options) in [("serve", 15), ("demo-server", 8)] {
        let short = run(&[command, "-h"]).await.text();
        assert!(short.lines().count() <= 24 && short.lines().all(|line| line.chars().count() <= 110), "{short}");
        assert_eq!(short.lines().filter(|line| line.starts_with("  ")).count(), options, "{short}");
        let long = run(&[command, "--help"]).await.text();
        assert!(long.contains("\nThe store:\n") && long.contains("--max-nesting") && !short.contains("--max-nesting"));
    }
}
