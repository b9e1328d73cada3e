"""A Strands agent with a scripted model, served by `A2AServer` with its defaults."""

import asyncio

from listener import Listener
from scripted import Scripted
from strands import Agent, tool
from strands.multiagent.a2a import A2AServer


@tool
def shout(text: str) -> str:
    """Gives the text in capitals."""
    return text.upper()


def agent(_context: str) -> Agent:
    model = Scripted("{turn}: ")
    return Agent(model, tools=[shout], name="Shouter", description="Says it back, louder.", callback_handler=None)


listener = Listener()
asyncio.run(listener.serve(A2AServer(agent_factory=agent, port=listener.port).to_starlette_app()))
