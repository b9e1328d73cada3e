"""Calls an agent's first typed skill and fills in its form: `typed.py URL`.

It knows only the card and the drafts Media Type Schemas and Structured Input.
"""

import asyncio
import json
import sys
import uuid
from typing import Any

import httpx
from a2a import types
from a2a.client import A2ACardResolver, Client, ClientConfig, create_client
from google.protobuf.json_format import MessageToDict, ParseDict

SCHEMAS = "https://a2a-protocol.org/extensions/media-type-schemas/v1"
FORMS = "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1"


def sample(schema: dict[str, Any], number: int) -> dict[str, Any]:
    return {name: "x" if schema["properties"][name]["type"] == "string" else number for name in schema["required"]}


async def send(client: Client, part: dict[str, Any], task_id: str = "") -> dict[str, Any]:
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [part], "taskId": task_id}
    events = [each async for each in client.send_message(ParseDict({"message": message}, types.SendMessageRequest()))]
    return dict(MessageToDict(events[-1])["task"])


def tagged(task: dict[str, Any], kind: str) -> dict[str, Any]:
    parts = task["status"]["message"]["parts"]
    return next(part for part in parts if part.get("metadata", {}).get(FORMS, {}).get("type") == kind)


async def main() -> None:
    async with httpx.AsyncClient() as http:
        card = MessageToDict(await A2ACardResolver(http, sys.argv[1]).get_agent_card())
    declared = {each["uri"]: each.get("params") for each in card["capabilities"]["extensions"]}
    client = await create_client(sys.argv[1], ClientConfig(streaming=False))

    skill = declared[SCHEMAS]["skills"][0]
    schemas = {entry["mediaType"]: entry["schema"] for entry in declared[SCHEMAS]["schemas"]}
    mode = skill["canonicalInputMode"]
    task = await send(client, {"data": sample(schemas[mode], 1), "mediaType": mode})
    parts = [part for artifact in task["artifacts"] for part in artifact["parts"]]
    result = next(part["data"] for part in parts if part.get("mediaType") == skill["canonicalOutputMode"])

    assert FORMS in declared
    task = await send(client, {"text": "form"})
    form = tagged(task, "input_schema")
    metadata = {FORMS: {"type": "structured_input", "id": form["metadata"][FORMS]["id"]}}
    again = await send(client, {"data": sample(form["data"], 0), "metadata": metadata}, task["id"])
    errors = [unit["instanceLocation"] for unit in tagged(again, "validation_error")["data"]["errors"]]
    done = await send(client, {"data": sample(form["data"], 1), "metadata": metadata}, task["id"])
    filled = done["artifacts"][0]["parts"][0]["data"]
    print(json.dumps({"skill": skill["skillId"], "result": result, "errors": errors, "filled": filled}))


asyncio.run(main())
