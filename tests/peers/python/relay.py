"""The client of the official Python SDK 1.x, behind a relay."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import grpc
from a2a import types
from a2a.client import AuthInterceptor, Client, ClientConfig, CredentialService, create_client
from a2a.utils.errors import JSON_RPC_ERROR_CODE_MAP
from google.protobuf.json_format import MessageToDict, ParseDict
from listener import Listener
from plumbing import Target, relay

METHODS: dict[str, tuple[str, Any]] = {
    "SendMessage": ("send_message", types.SendMessageRequest),
    "SendStreamingMessage": ("send_message", types.SendMessageRequest),
    "GetTask": ("get_task", types.GetTaskRequest),
    "ListTasks": ("list_tasks", types.ListTasksRequest),
    "CancelTask": ("cancel_task", types.CancelTaskRequest),
    "SubscribeToTask": ("subscribe", types.SubscribeToTaskRequest),
    "CreateTaskPushNotificationConfig": ("create_task_push_notification_config", types.TaskPushNotificationConfig),
    "GetTaskPushNotificationConfig": ("get_task_push_notification_config", types.GetTaskPushNotificationConfigRequest),
    "ListTaskPushNotificationConfigs": (
        "list_task_push_notification_configs",
        types.ListTaskPushNotificationConfigsRequest,
    ),
    "DeleteTaskPushNotificationConfig": (
        "delete_task_push_notification_config",
        types.DeleteTaskPushNotificationConfigRequest,
    ),
    "GetExtendedAgentCard": ("get_extended_agent_card", types.GetExtendedAgentCardRequest),
}


class Token(CredentialService):
    def __init__(self, token: str) -> None:
        self.token = token

    async def get_credentials(self, security_scheme_name: str, context: object) -> str:
        return self.token


async def connect(target: Target) -> Client:
    config = ClientConfig(
        streaming=target.streaming,
        supported_protocol_bindings=[target.binding],
        grpc_channel_factory=grpc.aio.insecure_channel,
    )
    return await create_client(target.agent, config, [AuthInterceptor(Token(target.token))])


async def call(client: Client, method: str, params: Any) -> AsyncIterator[Any]:
    name, request = METHODS[method]
    outcome = getattr(client, name)(ParseDict(params, request()))
    if isinstance(outcome, AsyncIterator):
        async for event in outcome:
            yield MessageToDict(event)
    else:
        result = await outcome
        yield {} if result is None else MessageToDict(result)


def code_of(error: Any) -> int:
    return JSON_RPC_ERROR_CODE_MAP.get(type(error), -32000)


asyncio.run(Listener().serve(relay({"SendStreamingMessage", "SubscribeToTask"}, connect, call, code_of)))
