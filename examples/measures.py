"""Answers that a function reads from the conversation."""


def words(messages):
    """The length of the last reply."""
    return len(messages[-1]["content"].split())
