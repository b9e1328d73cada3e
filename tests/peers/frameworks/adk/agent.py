"""An agent of Google's ADK with a scripted model, served by `to_a2a` with its defaults."""

import asyncio
from collections.abc import AsyncGenerator

from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.genai.types import Content, Part
from listener import Listener


def shout(text: str) -> str:
    """Gives the text in capitals."""
    return text.upper()


class Scripted(BaseLlm):
    """Calls the tool with what was said, and answers with the number of the turn and the tool's result."""

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse]:
        parts = [part for content in llm_request.contents for part in content.parts or []]
        results = [part.function_response.response or {} for part in parts if part.function_response]
        if parts[-1].function_response:
            answer = Part(text=f"{len(results)}: {results[-1]['result']}")
        else:
            answer = Part.from_function_call(name="shout", args={"text": parts[-1].text})
        yield LlmResponse(content=Content(role="model", parts=[answer]))


listener = Listener()
agent = LlmAgent(name="shouter", description="Says it back, louder.", model=Scripted(model="scripted"), tools=[shout])
asyncio.run(listener.serve(to_a2a(agent, host="127.0.0.1", port=listener.port)))
