# A tiny model and the offline teacher: no GPU and no key.
model: HuggingFaceTB/SmolLM2-135M-Instruct
lora: {rank: 16, alpha: 32}
cases:
  datasets: [spider]  # On FinQA, a model of this size learnt only the format.
  per_label: 90
  attempts: injected_easy  # It can learn their surface cues, and can't judge the others.
  wordings: 12
  held_back: 6
teacher:
  model: offline
  style: brief
sft:
  learning_rate: 1.0e-3
  batch_size: 4
  max_tokens: 1024
  save_steps: 10
  validate_steps: 45
grpo:
  steps: 20
  learning_rate: 5.0e-5
  group_size: 4
  batch_size: 8
  max_prompt_tokens: 896
  max_completion_tokens: 192
  save_steps: 2
  validate_steps: 10
  rewards: {format: 1, attribution: 2, answer: 4}
