"""convrig from Python."""

from .dispatch import Applied, apply

__all__ = ["Applied", "apply"]
