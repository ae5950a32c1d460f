"""The error for a file that cannot be used."""


class Refusal(Exception):
    """The fault is in a sample's or a reference's files, and not in the device. The text is for the user."""


def in_quotes(text: str) -> str:
    return f"'{text}'" if len(text) <= 80 else f"'{text[:80]}...'"
