"""`python -m tests.results.speed` times one-token answers against plain transformers."""

import tempfile
import time

import click
import torch
from inspect_ai.log import read_eval_log
from inspect_ai.model import get_model

from rolecall.core.self_review import VERDICTS
from rolecall.tasks.self_review import self_review
from tests.results.plan import MODELS
from tests.support import run


def directly(api, call) -> float:
    """The probability of `correct`, from one forward pass of this prompt alone."""
    messages = [{"role": message.role, "content": message.text} for message in call.input]
    chat = api.tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    tokens = api.tokenizer(chat + '{"verdict": "', add_special_tokens=False, return_tensors="pt")
    with torch.inference_mode():
        logits = api.model(**tokens.to(api.model.device), logits_to_keep=1).logits[0, -1]
    labels = [api.tokenizer.encode(label, add_special_tokens=False)[0] for label in VERDICTS]
    return logits[labels].float().softmax(-1)[0].item()


@click.command()
@click.option("--model", "name", default=MODELS[0].repository)
@click.option("--dtype", default="bfloat16")
@click.option("--sums", default=32, help="Each takes three calls.")
def main(name: str, dtype: str, sums: int) -> None:
    """Print the CPU seconds of each way to ask, and how far the probabilities differ."""
    model = get_model(f"hf/{name}", dtype=dtype, do_sample=False, enable_thinking=False)
    with tempfile.TemporaryDirectory() as folder:
        options = {"log_dir": folder, "display": "none", "max_tokens": 30}
        run(self_review(work="sums", answer="logprobs"), model, limit=1, **options)  # Imports.
        for answer in ("choice", "logprobs"):
            task, start = self_review(work="sums", answer=answer), time.process_time()
            log = run(task, model, limit=sums, **options)
            print(f"answer={answer}: {time.process_time() - start:.1f} s", flush=True)
        samples = read_eval_log(log.location, resolve_attachments=True).samples
    start, differences = time.process_time(), []
    for sample in samples:
        calls = [event for event in sample.events if event.event == "model"]
        if all(call.output.usage.output_tokens == 1 for call in calls):
            answers = sample.scores["self_review_scorer"].metadata["answers"]
            pairs = zip(answers, calls, strict=True)
            differences += (abs(read["value"] - directly(model.api, call)) for read, call in pairs)
    print(f"{len(differences)} direct passes: {time.process_time() - start:.1f} s")
    mean = sum(differences) / len(differences)
    print(f"The probabilities differ by {mean:.1g} on average, and {max(differences):.1g} at most.")


if __name__ == "__main__":
    main()
