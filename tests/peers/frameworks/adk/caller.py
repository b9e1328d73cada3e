"""Calls the demo agent through ADK's `RemoteA2aAgent`, and prints what came of each conversation as JSON."""

import asyncio
import json
import sys
from collections.abc import AsyncGenerator

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.agents.remote_a2a_agent import AGENT_CARD_WELL_KNOWN_PATH, RemoteA2aAgent
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Content, Part


class Scripted(BaseLlm):
    """Passes what was said to the remote agent, and reports its answer."""

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse]:
        last = (llm_request.contents[-1].parts or [])[-1]
        if last.function_response:
            answer = Part(text=f"It said: {(last.function_response.response or {})['result']}")
        else:
            answer = Part.from_function_call(name="remote", args={"request": last.text})
        yield LlmResponse(content=Content(role="model", parts=[answer]))


def remote() -> RemoteA2aAgent:
    return RemoteA2aAgent("remote", sys.argv[1] + AGENT_CARD_WELL_KNOWN_PATH)


async def talk(agent: BaseAgent, *texts: str) -> str:
    """The last thing that the agent says. A question comes as a function call, and is answered as one."""
    runner = InMemoryRunner(agent)
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
    said, question = "", None
    for text in texts:
        part = Part(text=text)
        if question:
            part = Part.model_validate(
                {"function_response": {"id": question.id, "name": question.name, "response": {"result": text}}}
            )
        message = Content(role="user", parts=[part])
        async for event in runner.run_async(user_id="user", session_id=session.id, new_message=message):
            parts = (event.content.parts if event.content else None) or []
            said = "".join(part.text or "" for part in parts) or event.error_message or said
            question = next(iter(event.get_function_calls()), None)
    return said


async def main() -> None:
    delegating = LlmAgent(name="delegating", model=Scripted(model="scripted"), tools=[AgentTool(remote())])
    outcomes = {
        "send": await talk(remote(), "hello"),
        "reply": await talk(remote(), "reply hello"),
        "stream": await talk(remote(), "stream 2 10"),
        "turns": await talk(remote(), "ask", "this"),
        "failure": await talk(remote(), "fail"),
        "as_tool": await talk(delegating, "hello"),
    }
    print(json.dumps(outcomes))


asyncio.run(main())
