# The paper's set-up with LoRA, on one card. Adapters need larger learning rates.
extends: paper
gpus: 1
shard: false
lora: {rank: 32, alpha: 64}
sft:
  learning_rate: 1.0e-4
grpo:
  learning_rate: 1.0e-5
