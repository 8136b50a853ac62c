"""The words by which the names of a blurred and a clear image of one scene differ."""

import re

BLURRED_WORD = re.compile("(?<![a-z])blur(?:red|ry)?(?![a-z])", re.IGNORECASE)
CLEAR_WORD = re.compile("(?<![a-z])(?:clear|sharp)(?![a-z])", re.IGNORECASE)


def scene_name(name: str) -> str:
    """Return the name without those words."""
    bare = CLEAR_WORD.sub("", BLURRED_WORD.sub("", name))
    return re.sub("([ _.-])[ _.-]+", r"\1", bare).strip(" _.-")
