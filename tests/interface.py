"""The public interface as data: every name, argument and flag that a program could use."""

import ast
import importlib
import inspect
import pkgutil
from pathlib import Path

import rolecall
from rolecall.cli import main


def public_modules():
    found = [module.name for module in pkgutil.walk_packages(rolecall.__path__, "rolecall.")]
    datasets = importlib.import_module("rolecall.datasets")  # It has no __init__.py.
    found += [m.name for m in pkgutil.walk_packages(datasets.__path__, "rolecall.datasets.")]
    return sorted({name for name in found if "._" not in name})


def defined_in(module):
    """The public names that a module defines or exports, and not those that it only imports."""
    names = set(getattr(module, "__all__", ()))
    for node in ast.parse(Path(module.__file__).read_text(encoding="utf-8")).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                names |= {each.id for each in ast.walk(target) if isinstance(each, ast.Name)}
    return sorted(name for name in names if not name.startswith("_"))


def arguments(thing):
    """As `name`, with `*` before it if it can't be given by place, and `=` after if optional."""
    if not getattr(thing, "__module__", "").startswith("rolecall") or not callable(thing):
        return None
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:
        return None
    return [
        "*" * (each.kind > each.POSITIONAL_OR_KEYWORD)
        + each.name
        + "=" * (each.default is not each.empty or each.kind in _VARIADIC)
        for each in parameters
    ]


def described(module, names):
    """The arguments of each name that is there, and of each public member of a class."""
    found = {}
    for name in filter(lambda name: hasattr(module, name), names):
        thing = getattr(module, name)
        found[name] = arguments(thing)
        if inspect.isclass(thing) and thing.__module__.startswith("rolecall"):
            members = (m for m in vars(thing) if not m.startswith(("_", "model_config")))
            found |= {f"{name}.{member}": arguments(getattr(thing, member)) for member in members}
    return found


def flags():
    commands = {name: main.get_command(None, name) for name in main.list_commands(None)}
    return {
        name: sorted(flag for parameter in command.params for flag in parameter.opts)
        for name, command in commands.items()
    }


def still_takes(released, now):
    """Whether every call that suited the released arguments suits those of today."""
    if released is None:
        return True
    if now is None:
        return False
    placed = [each.strip("=") for each in released if not each.startswith("*")]
    names, required = ({a.strip("*=") for a in now}, {a.strip("*") for a in now if "=" not in a})
    return (
        [each.strip("=") for each in now[: len(placed)]] == placed
        and {each.strip("*=") for each in released} <= names
        and required <= {each.strip("*") for each in released}
    )


_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def plain_signature(thing):
    """As docs/api.md writes it: with defaults, and without annotations or private arguments."""
    shown = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(thing).parameters.values()
        if each.name not in ("self", "kwargs") and not each.name.startswith("_")
    ]
    return str(inspect.Signature(shown)).replace("'", '"')
