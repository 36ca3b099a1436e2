# The set-up of Li et al. (arXiv 2604.19548), who used two H200s.
# Settings marked "ours" are not known from the paper.
model: Qwen/Qwen3-4B-Instruct-2507
gpus: 2
shard: true  # ours
cases:
  datasets: [finqa, spider]
  attempts: injected
  wordings: 12  # ours
  held_back: 20  # ours
teacher:
  model: openai/gpt-5.1
sft:
  epochs: 3
  learning_rate: 5.0e-6
  batch_size: 32  # ours
  validate_steps: 200
grpo:
  steps: 750  # Of 4 prompts each, so most prompts are never seen.
  learning_rate: 1.0e-6  # ours
  group_size: 8
  batch_size: 32  # The paper's 16 accumulation steps on each of two GPUs
  vllm_gib: 16  # ours
  rewards: {format: 1, attribution: 2, answer: 4}
