"""Runs each module's `checks`, or those of the modules named. Fails if a target is missed."""

import importlib
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import benchmarks


def main(names: list[str]) -> int:
    found = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    known = [name for name in found if name not in ("__main__", "measure")]
    if unknown := set(names) - set(known):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from {', '.join(known)}.")
    if len(names) != 1:
        # A child's peak memory starts at its parent's, so each module gets a process of its own.
        commands = ([sys.executable, "-m", "tests.benchmarks", name] for name in names or known)
        return max(subprocess.run(command, check=False).returncode != 0 for command in commands)
    print(f"\n{names[0]}", flush=True)
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        for check in importlib.import_module(f"tests.benchmarks.{names[0]}").checks(Path(folder)):
            print(f"  {check}", flush=True)
            missed += not check.met
    return 1 if missed else 0


sys.exit(main(sys.argv[1:]))
