"""Calls the demo agent through Strands' `A2AAgent`, and prints what came of each conversation as JSON."""

import json
import sys

from scripted import Scripted
from strands import Agent, tool
from strands.agent import AgentResult
from strands.agent.a2a_agent import A2AAgent

remote = A2AAgent(sys.argv[1])


def text_of(result: AgentResult) -> str:
    return "".join(block.get("text", "") for block in result.message["content"])


@tool
def ask_remote(text: str) -> str:
    """Passes the text to the remote agent."""
    return text_of(remote(text))


delegating = Agent(Scripted("It said: "), tools=[ask_remote], callback_handler=None)
outcomes = {
    "send": remote("hello"),
    "reply": remote("reply hello"),
    "stream": remote("stream 2 10"),
    # It cannot continue a task, so the conversation ends at the question.
    "question": remote("ask"),
    "failure": remote("fail"),
    "as_tool": delegating("hello"),
}
print(json.dumps({name: text_of(result) for name, result in outcomes.items()}))
