"""The choices that `reconstruct` offers, apart from it so that menus need no torch."""

# The default comes first.
METHODS = ("linear", "learned")
ENCODINGS = ("auto", "linear", "srgb")
