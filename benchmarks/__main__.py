"""Runs each module's `checks`, or those of the modules named. Fails if a target is missed."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import benchmarks


def main(names: list[str]) -> int:
    found = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    known = [name for name in found if name not in ("__main__", "measure")]
    if unknown := set(names) - set(known):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from {', '.join(known)}.")
    missed = 0
    for name in names or known:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for check in importlib.import_module(f"benchmarks.{name}").checks(Path(folder)):
                print(f"  {check}", flush=True)
                missed += not check.met
    return 1 if missed else 0


sys.exit(main(sys.argv[1:]))
