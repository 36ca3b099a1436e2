"""What the proofs have in common."""

from collections.abc import Mapping


def exit_status(targets: Mapping[str, bool]) -> int:
    for target, met in targets.items():
        print(f"{'ok    ' if met else 'MISSED'} {target}")
    return 0 if all(targets.values()) else 1
