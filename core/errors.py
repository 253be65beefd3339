"""The one exception that reaches the artist."""


class Refusal(Exception):
    """Input that cannot be used. The message is one sentence that names the cause."""
