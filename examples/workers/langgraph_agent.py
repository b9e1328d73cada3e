"""A graph that interrupts, and keeps its own checkpoints: triwire serve --python langgraph_agent:agent --resumable"""

import itertools
import os
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt
from triwire import Turn


@tool
def ask_user(question: str) -> str:
    """Asks the user a question."""
    return str(interrupt(question))


model = ChatOpenAI(model=os.environ["MODEL"], base_url=os.environ["MODEL_URL"]).bind_tools([ask_user])


async def answer(state: MessagesState) -> dict[str, Any]:
    return {"messages": [await model.ainvoke(state["messages"])]}


builder = StateGraph(MessagesState).add_node("answer", answer).add_node("tools", ToolNode([ask_user]))
builder.add_edge(START, "answer").add_conditional_edges("answer", tools_condition).add_edge("tools", "answer")


async def advance(thread: str, given: Any, key: str) -> dict[str, str]:
    """Runs the graph to its next question or its end. The step's key marks its checkpoints, for a second attempt."""
    config: RunnableConfig = {"configurable": {"thread_id": thread}, "metadata": {"attempted": key}}
    async with AsyncSqliteSaver.from_conn_string("graph.db") as checkpointer:
        graph = builder.compile(checkpointer)
        has_begun = ((await graph.aget_state(config)).metadata or {}).get("attempted") == key
        state = await graph.ainvoke(None if has_begun else given, config, durability="sync")
    if "__interrupt__" in state:
        return {"question": state["__interrupt__"][0].value}
    return {"answer": state["messages"][-1].text}


async def agent(turn: Turn) -> str:
    given: Any = {"messages": [("user", turn.text)]}
    for count in itertools.count():
        said = await turn.step(f"graph {count}", partial(advance, turn.task_id, given), attempts=2)
        if "answer" in said:
            break
        given = Command(resume=await turn.ask(f"question {count}", said["question"]))
    return str(said["answer"])
