"""What Inspect's own data says of a model."""

from inspect_ai.model import Model, ModelInfo, get_model_info, set_model_info


def listed_model(name: str) -> ModelInfo | None:
    """The nearest match by name. Under its own provider, Inspect would load an unknown model."""
    return get_model_info(f"no-provider/{name}")


def list_local_models(models: list[Model]) -> None:
    """Inspect looks up each name in a run, and would load an unlisted model's weights again."""
    for model in models:
        if str(model).startswith("hf/"):
            set_model_info(str(model), get_model_info(model) or ModelInfo())
