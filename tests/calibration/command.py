"""Runs each study's settings, or those of the studies named. Fails if a target is missed."""

import argparse
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

from tests.calibration import planning
from tests.calibration.simulation import calibrate, subjects
from tests.calibration.table import gates, summary, table

SIMULATIONS = 1_000
PLANNING = "planning"


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    misses, studies = [], {}
    with ExitStack() as stack:
        spread = map
        if options.jobs > 1:
            spread = stack.enter_context(ProcessPoolExecutor(options.jobs)).map
        for study in options.studies or [*subjects(), PLANNING]:
            if study == PLANNING:
                text, missed = planning.calibrate(options.simulations, spread)
                print(text, flush=True)
                misses += missed
                continue
            results = studies[study] = calibrate(study, options.simulations, spread)
            print(f"### {study}: `{subjects()[study].EFFECT}`\n\n{table(results)}\n", flush=True)
            if any(result.passes is not None for result in results):
                print(f"{gates(results)}\n", flush=True)
            misses += [f"{study}, {miss}" for result in results for miss in result.misses()]
    if studies:
        print(f"### The worst of each study\n\n{summary(studies)}\n")
    for miss in misses:
        print(f"MISSED {miss}")
    verdict = f"Targets missed: {len(misses)}" if misses else "Every target was met"
    print(f"{verdict}, in {options.simulations:,} simulations per setting.")
    if misses and options.simulations < SIMULATIONS:
        print(f"With fewer than {SIMULATIONS:,}, a target can be missed by chance.")
    return 1 if misses else 0


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    known = ", ".join([*subjects(), PLANNING])
    parser = argparse.ArgumentParser("python -m tests.calibration", description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"{known} (default: all)")
    parser.add_argument(
        "--simulations",
        type=_positive,
        default=SIMULATIONS,
        metavar="N",
        help="per setting (default: %(default)s)",
    )
    parser.add_argument(
        "--jobs",
        type=_positive,
        default=os.cpu_count() or 1,
        metavar="N",
        help="processes, which change no figure (default: one for each core)",
    )
    options = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in options.studies if name not in [*subjects(), PLANNING]]:
        parser.error(f"there is no study {', '.join(unknown)}. Choose from {known}.")
    return options


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up; got {text!r}")
    return int(text)
