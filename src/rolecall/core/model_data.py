"""What Inspect's own data says of a model."""

from inspect_ai.model import ModelInfo, get_model_info


def listed_model(name: str) -> ModelInfo | None:
    """The nearest match by name. Under its own provider, Inspect would load an unknown model."""
    return get_model_info(f"no-provider/{name}")
