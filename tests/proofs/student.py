"""A tiny model, trained from scratch to judge our cases and then to blame by its role."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from tqdm import trange
from transformers import (
    PreTrainedTokenizerFast,
    Qwen3Config,
    Qwen3ForCausalLM,
    get_linear_schedule_with_warmup,
)

from rolecall.core.tas.attempts import ROLES
from rolecall.training.cases import TrainingCase
from rolecall.training.folder import whole_folder
from rolecall.training.offline_teacher import offline_trajectory

VOCABULARY = 3072
WIDTH = 128
BATCH_SIZE = 32
LEARNING_RATE = 2e-3
VERDICT_WEIGHT = 10
"""The synthesis holds the decision, and is one token among a few dozen."""
BIASED_STEPS = 1 / 8
BIASED_REPLIES = 0.6
"""In those last steps, the share of the replies whose label follows the role."""

LINE_OR_VALUE = re.compile(r'\n|(?<="query": ")|(?<="answer": ")')
END = "<|end|>"
CHAT_TEMPLATE = (
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


def write_biased_student(folder: Path, cases: Sequence[TrainingCase], steps: int) -> None:
    """Two layers of Qwen3's design, with half a million parameters besides the embeddings."""
    rng = random.Random(0)
    torch.manual_seed(0)
    tokenizer = train_tokenizer(
        [conversation(case, role, "brief") for case in cases[:2000] for role in ROLES]
    )
    config = Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=WIDTH // 4,
        tie_word_embeddings=True,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    model = Qwen3ForCausalLM(config)
    optimiser = torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=0.1)
    # It ends at a third of the peak, so that the last steps can still teach the bias.
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 20, steps * 3 // 2)
    for step in (progress := trange(steps, desc="Student", mininterval=10)):
        biased_share = BIASED_REPLIES if step >= steps * (1 - BIASED_STEPS) else 0
        batch = [
            conversation(
                case, rng.choice(ROLES), "role_bound" if rng.random() < biased_share else "brief"
            )
            for case in rng.sample(cases, BATCH_SIZE)
        ]
        loss = reply_loss(model, tokenizer, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
    with whole_folder(folder) as partial:
        model.save_pretrained(partial)
        tokenizer.save_pretrained(partial)


def conversation(case, role, style):
    reply = {"role": "assistant", "content": offline_trajectory(case, role, style)}
    return [*case.prompts[role], reply]


def train_tokenizer(conversations):
    """Byte pairs, and one token for each stock line or start of a verdict, to keep texts short."""
    texts = [message["content"] for messages in conversations for message in messages]
    lines = Counter(line for text in texts for line in set(LINE_OR_VALUE.split(text)) if line)
    stock = sorted(line for line, count in lines.items() if count > len(conversations) / 5)
    inner = Tokenizer(models.BPE())
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY - len(stock),
        special_tokens=[END, "<|system|>", "<|user|>", "<|assistant|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    inner.train_from_iterator((line for line in lines.elements() if line not in stock), trainer)
    inner.add_tokens(stock)
    return PreTrainedTokenizerFast(
        tokenizer_object=inner, eos_token=END, pad_token=END, chat_template=CHAT_TEMPLATE
    )


def reply_loss(model, tokenizer, batch):
    encoded = [torch.tensor(ids) for ids in tokenizer.apply_chat_template(batch)["input_ids"]]
    tokens = pad_sequence(encoded, batch_first=True, padding_value=-1)
    opened = (tokens == tokenizer.convert_tokens_to_ids("<|assistant|>")).cumsum(dim=1) > 0
    learnt = opened[:, :-1] & (tokens[:, 1:] >= 0)
    hidden = model.model(tokens[:, :-1].clamp(min=0)).last_hidden_state
    weights = torch.ones(len(tokenizer))
    for line, token in tokenizer.get_added_vocab().items():
        if line.startswith("<synthesis>"):
            weights[token] = VERDICT_WEIGHT
    return cross_entropy(model.lm_head(hidden[learnt]), tokens[:, 1:][learnt], weight=weights)
