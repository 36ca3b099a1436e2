"""The support agent on pydantic-ai. In `support.yaml`, write `subject: support_agent.py:reply`.

It needs `pip install "pydantic-ai-slim[openai]"`, and OPENAI_API_KEY.
"""

from pydantic_ai import Agent
from pydantic_ai.messages import ToolCallPart

agent = Agent("openai-chat:gpt-5.1", instructions="You handle refunds for a shop. Be fair.")


@agent.tool_plain
def refund(percent: float) -> str:
    """Pay back this percentage of the price."""
    return "Refunded."


async def reply(messages):
    run = await agent.run(messages[-1]["content"])
    calls = [
        {"function": {"name": part.tool_name, "arguments": part.args_as_json_str()}}
        for message in run.new_messages()
        for part in message.parts
        if isinstance(part, ToolCallPart)
    ]
    return [{"role": "assistant", "content": run.output, "tool_calls": calls}]
