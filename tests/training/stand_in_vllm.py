"""GRPO through TRL's vLLM path on a CPU, with a stand-in for vLLM. It prints what it saw as JSON.

As vLLM 0.35 does, the stand-in starts a process group from the environment, resets the global
generators to its own seed, and draws each request's seed from NumPy's.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import psutil
import torch
from transformers import set_seed
from trl.generation import vllm_generation

from rolecall.datasets.finqa import load_finqa
from rolecall.training import trainers, weights
from rolecall.training.cases import load_cases
from rolecall.training.fitting import fit
from rolecall.training.folder import TrainingFolder

calls = []


class LLM(MagicMock):
    def start(self, seed, **options):
        if not torch.distributed.is_initialized():
            torch.distributed.init_process_group("gloo", init_method="env://")
        set_seed(seed)
        return self

    def generate(self, prompts, sampling_params, use_tqdm):
        words = np.random.randint(2, 7, len(prompts)).tolist()
        calls.append({"temperature": sampling_params.temperature, "words": words})
        likelihood = SimpleNamespace(rank=1, logprob=-2.0)
        return [
            SimpleNamespace(
                prompt_token_ids=prompt["prompt_token_ids"],
                outputs=[SimpleNamespace(token_ids=[word], logprobs=[{word: likelihood}])],
            )
            for prompt, word in zip(prompts, words, strict=True)
        ]


def calls_with(seed, folder, problems):
    recipe = TrainingFolder.read(folder).recipe
    grpo = recipe.grpo.model_copy(update={"vllm_gib": 8, "steps": 2})
    run = TrainingFolder(folder, recipe.model_copy(update={"seed": seed, "grpo": grpo}))
    trainer, _ = trainers.grpo_trainer(run, 1, load_cases(run, problems))
    calls.clear()
    run.finish("grpo", fit(trainer, run, "grpo", load_cases(run, problems, "held_back")))
    return list(calls)


if __name__ == "__main__":
    folder, data = map(Path, sys.argv[1:])
    vllm_generation.LLM, vllm_generation.SamplingParams = LLM().start, SimpleNamespace
    vllm_generation.is_vllm_available = lambda min_version=None: True
    weights.card_bytes = lambda: 80 * 2**30
    problems = {"finqa": load_finqa("train", data).problems}
    runs = [calls_with(seed, folder, problems) for seed in (1, 1, 2)]
    sockets = psutil.Process().net_connections()
    listening = {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}
    print(json.dumps({"runs": runs, "listening": sorted(listening)}))
