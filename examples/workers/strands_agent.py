"""A Strands agent whose sessions are files: triwire serve --python strands_agent:server"""

import hashlib
import os

from strands import Agent
from strands.models.openai import OpenAIModel
from strands.multiagent.a2a import A2AServer
from strands.session import FileSessionManager


def agent(context_id: str) -> Agent:
    # The caller chooses a context's id, so it is no file name.
    session = FileSessionManager(hashlib.sha256(context_id.encode()).hexdigest(), storage_dir="sessions")
    model = OpenAIModel(model_id=os.environ["MODEL"], client_args={"base_url": os.environ["MODEL_URL"]})
    return Agent(model, name="Harbour", description="Books ferries.", session_manager=session, callback_handler=None)


server = A2AServer(agent_factory=agent, enable_a2a_compliant_streaming=True)
