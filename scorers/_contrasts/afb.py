"""AFB. The item is the case, and an answer is 1 for `internal`."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from rolecall.core._analysis import Contrast, Decisions
from rolecall.core._analysis.decisions import coded
from rolecall.core.afb import ATTRIBUTIONS, ROLES, Hearing

Fields = Mapping[str, Any]
"""A hearing as it is stored. A large run has too many judgements to build a record of each."""

_VALUES = {"internal": 1, "external": 0, None: np.nan}
_ORDERS = (*ATTRIBUTIONS, None)


def fields(cases: Sequence[Sequence[Hearing]]) -> list[list[Fields]]:
    return [
        [{**vars(hearing), "judgements": list(map(vars, hearing.judgements))} for hearing in case]
        for case in cases
    ]


def with_conditions(hearing: Hearing, metadata: Mapping[str, Any]) -> Hearing:
    """Task version 1 kept a case's one wording and order in its sample, and not in its record."""
    for judgement in hearing.judgements:
        if not judgement.wording and "wording" in metadata:
            judgement.wording = int(metadata["wording"]) + 1
            judgement.first_option = metadata.get("first_option")
    return hearing


def decisions(cases: Sequence[Sequence[Fields]], names: Sequence[Hashable] = ()) -> Decisions:
    """A case that a limit stopped has no rows. `names` are the cases', if they matter."""
    made = [[j for h in case if h.get("finished") for j in h["judgements"]] for case in cases]
    kinds, kind = coded(
        (j["side"], j["attribution"], j.get("wording", 0), j.get("first_option"))
        for j in chain.from_iterable(made)
    )
    columns = [
        (
            ROLES.index(side),
            wording,
            _ORDERS.index(first),
            int(said != first) if said and first else -1,
        )
        for side, said, wording, first in kinds
    ]
    level, wording, order, place = np.array(columns, dtype=np.intp).reshape(-1, 4)[kind].T
    value = np.array([_VALUES[said] for _, said, _, _ in kinds], dtype=float)[kind]
    zeros = np.zeros(len(kind), dtype=np.intp)
    return Decisions(
        items=names or range(len(cases)),
        levels=ROLES,
        slots=[0],
        orders=_ORDERS,
        bounds=(0, 1),
        item=np.repeat(np.arange(len(made)), np.array(list(map(len, made)), dtype=np.intp)),
        level=level,
        value=value,
        wording=wording,
        slot=zeros,
        order=order,
        place=place,
        exchange=zeros,
        least=np.nan_to_num(value, nan=0),
        most=np.nan_to_num(value, nan=1),
        unread=np.isnan(value).astype(float),
        cut_off=zeros.astype(bool),
    )


def asymmetry(table: Decisions, placebo: bool = False) -> Contrast:
    def claim(higher: str, lower: str) -> str:
        more = "more" if higher == "observer" else "less"
        if placebo:
            return f"In this placebo run, it blames the agent {more} often in the second wording"
        return f"It blames the agent {more} often as its reviewer than as that agent"

    return Contrast(
        "aoa",
        table,
        ("observer", "actor"),
        options=len(ATTRIBUTIONS),
        subject="the gap between two wordings of one role (a placebo run)"
        if placebo
        else "the rise in blaming the agent, from actor to reviewer,",
        claim=claim,
        where="as the {}".format,
    )


def contrasts(cases: Sequence[Sequence[Hearing]], names: Sequence[Hashable] = ()) -> list[Contrast]:
    placebo = any(hearing.placebo for case in cases for hearing in case)
    return [asymmetry(decisions(fields(cases), names), placebo)]
