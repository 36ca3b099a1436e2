"""Who answers in an experiment, as a user writes it."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from inspect_ai.tool import ToolInfo, ToolParams
from pydantic import BeforeValidator, Field, field_validator, model_validator

from rolecall.core.files import Invalid
from rolecall.engine.spec_file import is_list
from rolecall.engine.spec_types import Section, Text, mapping_of, members, shown_as

Code = Annotated[Any, shown_as(type="string")]
"""The name of something in the user's code, or in Python the thing itself."""


def _parameter(written: object) -> object:
    """From a type's name, a list of the allowed texts, or a JSON schema."""
    if is_list(written):
        return {"type": "string", "enum": written}
    return {"type": written} if isinstance(written, str) else written


class ToolSpec(Section, title="Tool"):
    """A tool that does nothing but give its result."""

    description: Text = ""
    parameters: Annotated[Any, shown_as(type="object")] = Field(
        {}, description="Each parameter's type, list of values or JSON schema."
    )
    result: Any = Field("Done.", description="What the model is told. It may hold {columns}.")

    @field_validator("parameters")
    @classmethod
    def _as_schema(cls, written: object) -> dict[str, Any]:
        schema = members(written, "parameters to their types, such as {percent: number}", str)
        if schema.get("type") != "object" or "properties" not in schema:
            properties = {name: _parameter(one) for name, one in schema.items()}
            schema = {"properties": properties, "required": list(properties)}
        checked = ToolParams.model_validate(schema)
        for name, parameter in checked.properties.items():
            parameter.description = parameter.description or name  # Some providers need one.
        return checked.model_dump(exclude_none=True)

    @property
    def result_text(self) -> str:
        return self.result if isinstance(self.result, str) else json.dumps(self.result)

    def info(self, name: str) -> ToolInfo:
        parameters = ToolParams.model_validate(self.parameters)
        return ToolInfo(name=name, description=self.description or name, parameters=parameters)


def _by_name(tools: Any) -> Any:
    """A list of tools that each have a `name` stands for the mapping."""
    if not is_list(tools) or not all(isinstance(one, Mapping) and "name" in one for one in tools):
        return tools
    named = {one["name"]: {key: one[key] for key in one if key != "name"} for one in tools}
    if len(named) < len(tools):
        raise Invalid("has two tools of one name.")
    return named


class SubjectSpec(Section):
    """The keys that a variant may override."""

    subject: Code = Field(None, description="FILE.py:NAME, a function, solver or agent.")
    tools: Annotated[
        dict[str, ToolSpec], mapping_of("tools by their names", str), BeforeValidator(_by_name)
    ] = Field({}, description="Tools for a model, with scripted results.")

    @model_validator(mode="after")
    def _check_tools(self) -> Self:
        if self.subject is not None and self.tools:
            raise Invalid("is only for a bare model. A subject has its own tools.", "tools")
        for name in self.tools:
            if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
                raise Invalid("needs a name of letters, digits, _ and -.", "tools", name)
        return self
