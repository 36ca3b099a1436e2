"""Inspect's entry point. It loads in every run of any eval, so it has to stay cheap."""

import importlib
import pkgutil

from inspect_ai.model import ModelAPI, modelapi

import rolecall.solvers.reflect
import rolecall.tasks

for _module in pkgutil.iter_modules(rolecall.tasks.__path__, "rolecall.tasks."):
    importlib.import_module(_module.name)


@modelapi(name="sim")
def sim() -> type[ModelAPI]:
    from rolecall.studies.simulated import SimulatedAPI

    return SimulatedAPI
