"""The choices of `correct`, apart from it so that menus need no torch."""

HAZE_MODES = ("auto", "stack", "off")
