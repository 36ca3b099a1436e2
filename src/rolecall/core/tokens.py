"""The size of a text, where no tokenizer is at hand."""

CHARACTERS_PER_TOKEN = 4
