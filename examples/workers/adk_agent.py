"""An agent of Google's ADK, which knows nothing of Triwire: triwire serve --python adk_agent:root_agent"""

import os

from google.adk.agents import LlmAgent
from google.adk.integrations.openai import OpenAILlm

root_agent = LlmAgent(
    name="harbour",
    description="Books ferries.",
    instruction="Ask for the pier before you book.",
    model=OpenAILlm(model=os.environ["MODEL"], base_url=os.environ["MODEL_URL"]),
)
