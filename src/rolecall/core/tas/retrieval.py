"""BM25 over one question's own report or database."""

import re
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from rolecall.core.tas.problem import Benchmark, Evidence, Problem

DEFAULT_TOP_K: dict[Benchmark, int] = {"finqa": 4, "spider": 6}

_WORD = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)?")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_STOP_WORDS = re.compile(
    r"a|all|an|and|are|as|at|be|by|did|do|does|each|for|from|has|have|how|in|is|it|of|on|or|s"
    r"|that|the|their|there|this|to|was|we|were|what|which|who|with"
)


def retrieve(problem: Problem, top_k: int) -> tuple[Evidence, ...]:
    """The `top_k` pieces that best match the question."""
    return search(problem, problem.question, top_k)


def search(
    problem: Problem, query: str, top_k: int, known: Sequence[Evidence] = ()
) -> tuple[Evidence, ...]:
    """The known pieces and the `top_k` best of the others, in the order of their source."""
    corpus = problem.corpus
    scores = _bm25_scores(corpus, query)
    unseen = [n for n, piece in enumerate(corpus) if piece not in known]
    # The sort is stable, so the earlier piece wins a tie.
    best = set(sorted(unseen, key=lambda n: -scores[n])[:top_k])
    return tuple(piece for n, piece in enumerate(corpus) if n in best or piece in known)


def terms(text: str) -> list[str]:
    """The words that count, in lower case and without plural endings."""
    words = _WORD.findall(_CAMEL_HUMP.sub(" ", text).lower())
    return [_singular(word) for word in words if not _STOP_WORDS.fullmatch(word)]


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word if word.endswith("ss") else word.removesuffix("s")


def _bm25_scores(corpus: tuple[Evidence, ...], query: str) -> list[float]:
    words = terms(query)
    if not words or not corpus:
        return [0.0] * len(corpus)
    # Rounded, so that a machine's last digit can't decide a tie.
    return [round(score, 6) for score in _index(corpus).get_scores(words).tolist()]


@lru_cache(maxsize=256)
def _index(corpus: tuple[Evidence, ...]) -> Any:
    index = _bm25s().BM25(method="lucene", k1=1.5, b=0.75, dtype="float64")
    documents = [terms(f"{piece.text} {piece.keywords}") or ["."] for piece in corpus]
    index.index(documents, show_progress=False)
    return index


@lru_cache(maxsize=1)
def _bm25s() -> Any:
    """Slow to import. JAX is hidden from it meanwhile, as starting JAX takes most of a GPU."""
    jax_lax, sys.modules["jax.lax"] = sys.modules.get("jax.lax"), None  # type: ignore[assignment]
    import bm25s

    del sys.modules["jax.lax"]
    if jax_lax:
        sys.modules["jax.lax"] = jax_lax
    return bm25s
