"""Scripted models, and running tasks through the real Inspect."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from inspect_ai import eval as inspect_eval
from inspect_ai.model import GenerateConfig, ModelOutput, ModelUsage, get_model

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
INSPECT = Path(sys.executable).with_name("inspect")


@dataclass
class Call:
    messages: list
    config: GenerateConfig

    @property
    def system(self):
        return "\n\n".join(m.text for m in self.messages if m.role == "system")

    @property
    def conversation(self):
        return "\n\n".join(m.text for m in self.messages if m.role != "system")


class Scripted:
    """A model that replies with `script(call)`: text, a dict to send as JSON, or a ModelOutput.

    Each call costs 10 tokens, and is kept in `calls`.
    """

    def __init__(self, script, name="scripted"):
        self.calls = []

        def reply(messages, tools, tool_choice, config):
            call = Call(list(messages), config)
            self.calls.append(call)
            output = script(call) if callable(script) else script
            if isinstance(output, dict):
                output = json.dumps(output)
            if isinstance(output, str):
                output = ModelOutput.from_content(name, output)
            # Without usage, mockllm would download a tokenizer.
            usage = output.usage or ModelUsage(input_tokens=5, output_tokens=5, total_tokens=10)
            return output.model_copy(update={"usage": usage}, deep=True)

        self.model = get_model(f"mockllm/{name}", custom_outputs=reply)


def run(task, model, **options):
    """The log of a run that succeeded. `model` is a name or a `Scripted`."""
    (log,) = inspect_eval(task, model=getattr(model, "model", model), **options)
    assert log.status == "success", log.error
    return log


def metrics(log):
    return {name: m.value for score in log.results.scores for name, m in score.metrics.items()}


def inspect_command(*arguments, **options):
    return subprocess.run(
        [INSPECT, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
