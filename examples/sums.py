"""An ordinary Inspect task that knows nothing of rolecall. `persona.yaml` wraps it."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message


@task
def sums():
    pairs = [(17 + 3 * n, 23 + 7 * n % 50) for n in range(60)]
    return Task(
        dataset=[Sample(f"What is {a} times {b}?", target=str(a * b)) for a, b in pairs],
        solver=[system_message("End your reply with the number."), generate()],
        scorer=match(numeric=True),
    )
