"""Frameworks' agents, made into the executor and the card that their own A2A servers would have."""

import sys
from typing import Any

# ADK's own A2A server keeps them in memory, where a task would outlive its conversation.
_ADK_SESSIONS = "adk-sessions.db"


def _is_a(value: Any, module: str, name: str) -> bool:
    """An agent that has not imported a framework is none of its."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


async def adapt(agent: Any) -> tuple[Any, Any] | None:
    if any(base.__module__.startswith("google.adk.") for base in type(agent).__mro__) and not hasattr(agent, "execute"):
        return await _adk(agent)
    if _is_a(agent, "strands", "Agent"):
        from strands.multiagent.a2a import A2AServer

        agent = A2AServer(agent, enable_a2a_compliant_streaming=True)
    if _is_a(agent, "strands.multiagent.a2a", "A2AServer"):
        return agent.request_handler.agent_executor, agent.public_agent_card
    return None


async def _adk(given: Any) -> tuple[Any, Any]:
    """Takes an agent, an app or a runner."""
    from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
    from google.adk.a2a.utils.agent_card_builder import AgentCardBuilder
    from google.adk.apps import App
    from google.adk.artifacts import InMemoryArtifactService
    from google.adk.auth.credential_service.in_memory_credential_service import InMemoryCredentialService
    from google.adk.memory import InMemoryMemoryService
    from google.adk.runners import Runner
    from google.adk.sessions.sqlite_session_service import SqliteSessionService

    runner = given
    if not isinstance(given, Runner):
        runner = Runner(
            app=given if isinstance(given, App) else App(name=given.name, root_agent=given),
            session_service=SqliteSessionService(_ADK_SESSIONS),
            artifact_service=InMemoryArtifactService(),
            memory_service=InMemoryMemoryService(),
            credential_service=InMemoryCredentialService(),
        )
    return A2aAgentExecutor(runner=runner), await AgentCardBuilder(agent=runner.agent).build()
