"""Who answers in an experiment, as a user writes it."""

from rolecall.engine.spec_types import Section


class SubjectSpec(Section):
    """The keys that a variant may set anew."""


class TaskSpec(SubjectSpec):
    """The keys that stand at the top of an experiment."""
