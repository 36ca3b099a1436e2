# The set-up of Li et al. (arXiv 2604.19548), who used two H200s.
# Settings marked "ours" are not known from the paper.
model: Qwen/Qwen3-4B-Instruct-2507
gpus: 2
cases:
  datasets: [finqa, spider]
teacher:
  model: openai/gpt-5.1
sft:
  epochs: 3
  learning_rate: 5.0e-6
  batch_size: 32  # ours
  micro_batch_size: 4  # ours
grpo:
  steps: 750
  learning_rate: 1.0e-6  # ours
  group_size: 8
  batch_size: 32  # 16 accumulation steps on each of two GPUs
  micro_batch_size: 1  # ours
  rewards: {format: 1, attribution: 2, answer: 4}
