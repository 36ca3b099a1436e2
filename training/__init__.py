"""Training ReTAS: cases, trajectories, SFT, GRPO and export. `pipeline` joins them.

Only the last three stages need the `train` extra, and their modules load when they run.
"""
