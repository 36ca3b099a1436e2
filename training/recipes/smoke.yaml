# A few real steps of each stage: just enough SFT for GRPO's rewards to vary.
extends: cpu
cases:
  datasets: [finqa]
  per_label: 6
  top_k: 2
  wordings: 1
  held_back: 1
sft:
  learning_rate: 2.0e-3
  batch_size: 2
  save_steps: 5
grpo:
  steps: 2
  batch_size: 4
  max_completion_tokens: 128
  save_steps: 1
