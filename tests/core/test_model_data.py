from inspect_ai.model import ModelAPI, get_model_info, modelapi

from rolecall.core.model_data import listed_model


def test_a_known_model_is_found_as_under_its_own_provider():
    for name in ("openai/gpt-4o", "openai/gpt-5.1", "anthropic/claude-sonnet-4-5"):
        assert listed_model(name).output_tokens == get_model_info(name).output_tokens


def test_an_unknown_model_is_not_loaded():
    loaded = []

    @modelapi(name="heavy")
    class Heavy(ModelAPI):
        def __init__(self, model_name, **_):
            loaded.append(model_name)

        async def generate(self, *_):
            raise AssertionError

    assert listed_model("heavy/zzqx") is None
    assert not loaded
    get_model_info("heavy/zzqx")
    assert loaded == ["zzqx"]
