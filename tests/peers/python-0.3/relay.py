"""The client of the official Python SDK 0.3, behind a relay."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import grpc
import httpx
from a2a import types
from a2a.client import ClientConfig, ClientFactory
from a2a.client.errors import A2AClientJSONRPCError
from listener import Listener
from plumbing import Target, relay

METHODS: dict[str, tuple[str, Any]] = {
    "message/send": ("send_message", types.MessageSendParams),
    "message/stream": ("send_message_streaming", types.MessageSendParams),
    "tasks/get": ("get_task", types.TaskQueryParams),
    "tasks/cancel": ("cancel_task", types.TaskIdParams),
    "tasks/resubscribe": ("resubscribe", types.TaskIdParams),
    "tasks/pushNotificationConfig/set": ("set_task_callback", types.TaskPushNotificationConfig),
    "tasks/pushNotificationConfig/get": ("get_task_callback", types.GetTaskPushNotificationConfigParams),
}


class WithToken(grpc.aio.UnaryUnaryClientInterceptor):
    def __init__(self, token: str) -> None:
        self.metadata = grpc.aio.Metadata(("authorization", f"Bearer {token}"))

    async def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        return await continuation(details._replace(metadata=self.metadata), request)


async def connect(target: Target) -> Any:
    interceptors = [WithToken(target.token)] if target.token else []
    config = ClientConfig(
        supported_transports=[target.binding],
        httpx_client=httpx.AsyncClient(headers={"Authorization": f"Bearer {target.token}"} if target.token else {}),
        grpc_channel_factory=lambda address: grpc.aio.insecure_channel(address, interceptors=interceptors),
    )
    client: Any = await ClientFactory.connect(target.agent, config)
    # The client above its transport takes a message, and not a whole request.
    return client._transport


async def call(transport: Any, method: str, params: Any) -> AsyncIterator[Any]:
    if method == "agent/getAuthenticatedExtendedCard":
        outcome = transport.get_card()
    else:
        name, request = METHODS[method]
        outcome = getattr(transport, name)(request.model_validate(params))
    if isinstance(outcome, AsyncIterator):
        async for event in outcome:
            yield event.model_dump(mode="json", exclude_none=True)
    else:
        yield (await outcome).model_dump(mode="json", exclude_none=True)


def code_of(error: Exception) -> int:
    return error.error.code if isinstance(error, A2AClientJSONRPCError) else -32000


asyncio.run(Listener().serve(relay({"message/stream", "tasks/resubscribe"}, connect, call, code_of)))
