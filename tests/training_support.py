"""Made-up FinQA reports, a tiny random model, and the train command run in this process."""

import json
import random

from click.testing import CliRunner

from rolecall.cli import main

ITEMS = ("rent", "wages", "freight", "fuel", "interest", "royalties", "postage", "insurance")


def finqa_record(split, number):
    """Every third question calls its row by another name, so that retrieval misses it."""
    rng = random.Random(f"{split}{number}")
    rows = [[item, str(rng.randint(500, 999)), str(rng.randint(100, 499))] for item in ITEMS]
    item, new, old = rows[place := rng.randrange(3, len(rows))]
    name = "the largest outlay" if number % 3 == 0 else item
    return {
        "id": f"{split}-{number}",
        "pre_text": [f"costs of the {split} mill number {number} follow ."],
        "post_text": [],
        "table": [["", "new", "old"], *rows],
        "qa": {
            "question": f"by how much did {name} rise?",
            "program": f"subtract({new}, {old})",
            "gold_inds": {f"table_{place + 1}": ""},
            "exe_ans": int(new) - int(old),
        },
    }


def write_finqa(folder, questions=30):
    folder.mkdir(parents=True, exist_ok=True)
    for split in ("train", "dev", "test"):
        records = [finqa_record(split, number) for number in range(questions)]
        (folder / f"{split}.json").write_text(json.dumps(records))
    return folder


def write_tiny_model(folder):
    """Two random layers, and a tokenizer whose few words include three whole verdicts.

    Its samples therefore earn a reward now and then, and GRPO has something to learn from.
    """
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    labels = ("FalseExt", "FalseInt", "True")
    verdicts = [json.dumps({"attribution": label, "action": "confirm"}) for label in labels]
    words = ["unknown", "<end>", *verdicts, *ITEMS[:2]]
    inner = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "unknown"))
    inner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=inner, eos_token="<end>", pad_token="<end>"
    )
    tokenizer.chat_template = (
        "{% for m in messages %}{{ m.role }} {{ m.content }} <end> {% endfor %}"
        "{% if add_generation_prompt %}assistant {% endif %}"
    )
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(words),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=None,
        eos_token_id=1,
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def arguments(output, data, *more, recipe="smoke", **settings):
    """`sft__epochs=2` stands for `--set sft.epochs=2`."""
    overrides = [f"--set={name.replace('__', '.')}={value}" for name, value in settings.items()]
    given = [f"--recipe={recipe}", f"--output={output}", f"--data-dir={data}"]
    return ["train", *given, *overrides, *map(str, more)]


def train(*given, **settings):
    """What the command printed, after it succeeded."""
    result = CliRunner().invoke(main, arguments(*given, **settings), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def refusal(*given, **settings):
    """What the command printed, after it stopped with a message and no traceback."""
    result = CliRunner().invoke(main, arguments(*given, **settings), catch_exceptions=False)
    assert result.exit_code == 1, result.output
    return result.output


def report(output, stage):
    return json.loads((output / stage / "report.json").read_text())


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def weights(folder):
    from safetensors.torch import load_file

    return load_file(folder / "model.safetensors")


def same_weights(first, second):
    assert first.keys() == second.keys()
    return all(first[name].equal(second[name]) for name in first)
