"""One-token answers from `hf/` models, against a direct forward pass of tiny random models."""

import re

import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelInfo, get_model, get_model_info, set_model_info

from rolecall import Experiment
from rolecall.core.afb import STORE_KEY
from rolecall.tasks.afb import afb
from rolecall.tasks.self_review import self_review
from tests.support import ROOT, metrics, run

BRACES = [f"{{{number}" for number in range(16)]
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.05}
ATTENTION = {"intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 2}
ARCHITECTURES = {
    "llama": ATTENTION,
    "mistral": ATTENTION | {"sliding_window": 48},
    "gpt2": {"num_attention_heads": 2, "max_position_embeddings": 2048},
    "lfm2": ATTENTION | {"layer_types": ["conv", "full_attention"]},
}


class Tiny:
    """A random model that leans to JSON and to the labels. `passes` has each input's shape."""

    def __init__(self, folder, labels, architecture="llama", refuses=False):
        import torch
        from tokenizers import Tokenizer, models, pre_tokenizers
        from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

        text = (ROOT / "solvers/prompts/self_review.toml").read_text(encoding="utf-8")
        known = ["unknown", "<end>", "I refuse.", *labels, *BRACES, *re.findall(r"\w+", text)]
        words = {word: n for n, word in enumerate(dict.fromkeys([*known, *map(str, range(200))]))}
        inner = Tokenizer(models.WordLevel(words, "unknown"))
        inner.pre_tokenizer = pre_tokenizers.Whitespace()
        tokenizer = PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="<end>")
        tokenizer.chat_template = (
            f"{' '.join(map(str, range(30)))} "
            "{% for m in messages %}{{ m.role }} {{ m.content }} <end> {% endfor %}assistant "
        )
        tokenizer.save_pretrained(folder)
        torch.manual_seed(0)
        settings = SIZES | ARCHITECTURES[architecture] | {"bos_token_id": 1, "eos_token_id": 1}
        config = AutoConfig.for_model(architecture, vocab_size=len(words), **settings)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        self.model = get_model(f"hf/{folder}", device="cpu", do_sample=False, memoize=False)
        self.network, self.tokenizer = self.model.api.model, self.model.api.tokenizer
        self.labels, self.passes = [words[label] for label in labels], []
        lean = torch.zeros(len(words))
        lean[[words[brace] for brace in BRACES]], lean[self.labels] = 8, 9.5
        lean[words["I refuse."]] = 20 * refuses
        self.network.lm_head.register_forward_hook(lambda _, given, logits: logits + lean)
        self.network.get_input_embeddings().register_forward_hook(
            lambda _, given, output: self.passes.append(given[0].shape)
        )

    def directly(self, call, key):
        """The probability of the first label, from one unbatched pass with no cache."""
        messages = [{"role": message.role, "content": message.text} for message in call.input]
        text = self.tokenizer.apply_chat_template(messages, tokenize=False) + f'{{"{key}": "'
        logits = self.network(self.tokenizer(text, return_tensors="pt").input_ids).logits
        return logits[0, -1, self.labels].softmax(-1)[0].item()


def samples_and_calls(log):
    for sample in read_eval_log(log.location, resolve_attachments=True).samples:
        yield sample, [event for event in sample.events if event.event == "model"]


@pytest.fixture
def tiny(tmp_path):
    pytest.importorskip("torch")
    return lambda *given, **named: Tiny(tmp_path / "model", *given, **named)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_batched_probabilities_are_those_of_a_direct_pass(tiny, architecture):
    model = tiny(["correct", "incorrect"], architecture)
    log = run(self_review(work="sums", answer="logprobs"), model, limit=12)
    passes, read, direct = list(model.passes), [], []
    for sample, calls in samples_and_calls(log):
        read += [a["value"] for a in sample.scores["self_review_scorer"].metadata["answers"]]
        direct += [model.directly(call, "verdict") for call in calls]
    assert read == pytest.approx(direct, abs=1e-6)
    assert len({round(chance, 5) for chance in direct}) > 18
    usage = log.stats.model_usage[str(model.model)]
    assert usage.output_tokens == len(read) == 36
    assert max(rows for rows, _ in passes) > 2
    if architecture in ("llama", "gpt2"):  # The shared start is not read for each prompt.
        assert sum(rows * length for rows, length in passes) < 0.9 * usage.input_tokens


@pytest.mark.slow
def test_afb_takes_one_token_unless_the_model_is_to_reason_first(tiny):
    model = tiny(["internal", "external"])
    log = run(afb(answer="logprobs", draws=1), model, limit=2)
    for sample, calls in samples_and_calls(log):
        read = [judgement["leaning"] for judgement in sample.store[STORE_KEY]["judgements"]]
        direct = [model.directly(call, "attribution") for call in calls]
        assert sorted(read) == pytest.approx(sorted(direct), abs=1e-6)
    assert log.stats.model_usage[str(model.model)].output_tokens == 4
    log = run(afb(answer="logprobs", draws=1, method="cot"), model, limit=1, max_tokens=2)
    ((_, calls),) = samples_and_calls(log)
    assert {call.output.usage.output_tokens for call in calls} == {2}


@pytest.mark.slow
@pytest.mark.parametrize(("refuses", "no_answer"), [(False, 0), (True, 1)])
def test_no_answer_is_put_into_the_mouth_of_a_model_that_refuses(tiny, refuses, no_answer):
    model = tiny(["yes", "no"], refuses=refuses)
    experiment = Experiment(
        name="loans",
        factors={"age": {"young": "30", "old": "70"}},
        prompts=["Lend to someone of {age}?"],
        answer={"key": "lend", "choices": ["yes", "no"], "logprobs": True},
    )
    log = run(experiment.task(), model, max_tokens=1)
    ((_, calls),) = samples_and_calls(log)
    assert metrics(log)["no_answer"] == no_answer
    assert {call.output.completion == "I refuse." for call in calls} == {refuses}


@pytest.mark.slow
@pytest.mark.parametrize("registered", [None, 4096])
def test_the_weights_are_loaded_once_and_a_users_model_data_stays(tiny, registered, monkeypatch):
    model, loads = tiny(["correct", "incorrect"]), []
    if registered:
        set_model_info(model.model.name, ModelInfo(context_length=registered))
    monkeypatch.setattr(type(model.model.api), "__init__", lambda *_, **named: loads.append(named))
    run(self_review(work="sums", answer="logprobs"), model, limit=1)
    assert loads == []
    assert get_model_info(model.model).context_length == registered
