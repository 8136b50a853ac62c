"""One reader for every table of curves: rows of text, then numbers, then the layout, then the columns."""
