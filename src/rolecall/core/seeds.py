"""Randomness that is the same in every process and on every machine."""

import hashlib
import json
import random


def derive_seed(*parts: object) -> int:
    """A seed that depends on all the parts. It has 31 bits, which every provider accepts."""
    return int.from_bytes(_digest(parts)[:4], "big") >> 1


def seeded(*parts: object) -> random.Random:
    """A generator of its own for whatever the parts name."""
    return random.Random(_digest(parts))


def _digest(parts: tuple[object, ...]) -> bytes:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).digest()
