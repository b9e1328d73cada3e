//! A task's webhooks.

use std::io;

use clap::{Args, Subcommand};
use triwire::{
    AuthenticationInfo, Client, DeleteTaskPushNotificationConfigRequest, Error, ErrorKind,
    GetTaskPushNotificationConfigRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, Secret, TaskPushNotificationConfig,
};

use super::With;
use crate::failure::Failure;
use crate::output::{Facts, Show, Text};

#[derive(Subcommand)]
pub(crate) enum PushConfig {
    /// Add a webhook to a task
    Create(With<Create>),
    /// Show one of a task's webhooks
    Get(With<One>),
    /// List a task's webhooks
    List(With<List>),
    /// Remove a webhook from a task
    Delete(With<One>),
}

#[derive(Args)]
pub(crate) struct Create {
    /// The task's id
    task: String,

    /// Where the agent should send the task's events
    #[arg(long)]
    url: String,

    /// The webhook's id, if the agent should not make one up
    #[arg(long)]
    id: Option<String>,

    /// A token for the agent to send along
    #[arg(long, env = "A2ACLI_WEBHOOK_TOKEN", hide_env_values = true, alias = "token", value_name = "TOKEN")]
    webhook_token: Option<Secret>,

    /// The Authorization header for the agent to send, such as "Bearer abc"
    #[arg(long, env = "A2ACLI_WEBHOOK_AUTH", hide_env_values = true, value_name = "VALUE")]
    webhook_auth: Option<Secret>,
}

#[derive(Args)]
pub(crate) struct One {
    /// The task's id
    task: String,

    /// The webhook's id
    id: String,
}

#[derive(Args)]
pub(crate) struct List {
    /// The task's id
    task: String,

    /// The page to show, as the one before it gave
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    page_token: Option<String>,
}

impl PushConfig {
    pub(super) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Create(command) => command.call(create).await,
            Self::Get(command) => command.call(get).await,
            Self::List(command) => command.call(list).await,
            Self::Delete(command) => command.call(delete).await,
        }
    }
}

/// The client, if its agent calls webhooks.
pub(crate) fn pushing(client: Client) -> Result<Client, Error> {
    if client.card().is_some_and(|card| !card.can_push()) {
        return Err(Error::new(ErrorKind::PushNotificationNotSupported, "the card offers no push notifications"));
    }
    Ok(client)
}

async fn create(With { own, output, .. }: &With<Create>, client: Client) -> Result<(), Failure> {
    let mut config = TaskPushNotificationConfig::new(&own.url)
        .with_task_id(&own.task)
        .with_id(own.id.clone().unwrap_or_default())
        .with_token(own.webhook_token.as_ref().map_or("", Secret::expose));
    if let Some(header) = &own.webhook_auth {
        let malformed = || Failure::Usage("--webhook-auth: expected a scheme, a space and the credentials".into());
        let (scheme, credentials) = header.expose().split_once(' ').ok_or_else(malformed)?;
        config = config.with_authentication(AuthenticationInfo::new(scheme).with_credentials(credentials));
    }
    Ok(output.print(&pushing(client)?.create_push_config(config).await?)?)
}

async fn get(With { own, output, .. }: &With<One>, client: Client) -> Result<(), Failure> {
    let request = GetTaskPushNotificationConfigRequest::new(&own.task, &own.id);
    Ok(output.print(&pushing(client)?.get_push_config(request).await?)?)
}

async fn list(With { own, output, .. }: &With<List>, client: Client) -> Result<(), Failure> {
    let page = own.page_token.clone().unwrap_or_default();
    let request = ListTaskPushNotificationConfigsRequest::new(&own.task).with_page_token(page);
    Ok(output.print(&pushing(client)?.list_push_configs(request).await?)?)
}

async fn delete(With { own, output, .. }: &With<One>, client: Client) -> Result<(), Failure> {
    pushing(client)?.delete_push_config(DeleteTaskPushNotificationConfigRequest::new(&own.task, &own.id)).await?;
    // The protocol's answer is an empty object.
    let facts = if output.is_json() { vec![] } else { vec![("Task", own.task.clone()), ("Deleted", own.id.clone())] };
    Ok(output.print(&Facts(facts))?)
}

impl Show for TaskPushNotificationConfig {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        out.field("Task", &self.task_id)?;
        out.field("Webhook", &self.id)?;
        out.field("URL", &self.url)?;
        self.authentication.iter().try_for_each(|given| out.field("Authentication", &given.scheme))
    }
}

impl Show for ListTaskPushNotificationConfigsResponse {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        self.configs.iter().try_for_each(|config| config.show(out))?;
        out.field("Next page", &self.next_page_token)
    }
}
