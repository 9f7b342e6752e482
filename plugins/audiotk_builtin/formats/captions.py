"""What a recording's captions need shown beside their words."""

from audiotk import Event


def has_several_windows(captions: list[Event]) -> bool:
    return len({caption.onset for caption in captions}) > 1


def has_rivals(captions: list[Event]) -> bool:
    """Whether some window has more than one caption."""
    return len({caption.onset for caption in captions}) < len(captions)
