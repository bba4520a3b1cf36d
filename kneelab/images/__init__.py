"""From any file to pixels."""

from kneelab.images.reading import find, read, read_or_explain, read_or_note, unusable

__all__ = ["find", "read", "read_or_explain", "read_or_note", "unusable"]
