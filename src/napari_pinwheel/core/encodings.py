"""How an image's values may relate to light."""

STORED_ENCODINGS = ("linear", "srgb")
ENCODINGS = ("auto", *STORED_ENCODINGS)
