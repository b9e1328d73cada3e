//! The fields of a request that travel in its path.

use triwire_core::Request;

/// The task's id and the webhook's id, for a request whose path has them.
pub(crate) fn fields(request: &mut Request) -> (Option<&mut String>, Option<&mut String>) {
    match request {
        Request::GetTask(request) => (Some(&mut request.id), None),
        Request::CancelTask(request) => (Some(&mut request.id), None),
        Request::SubscribeToTask(request) => (Some(&mut request.id), None),
        Request::CreateTaskPushNotificationConfig(request) => (Some(&mut request.task_id), None),
        Request::ListTaskPushNotificationConfigs(request) => (Some(&mut request.task_id), None),
        Request::GetTaskPushNotificationConfig(request) => (Some(&mut request.task_id), Some(&mut request.id)),
        Request::DeleteTaskPushNotificationConfig(request) => (Some(&mut request.task_id), Some(&mut request.id)),
        _ => (None, None),
    }
}
