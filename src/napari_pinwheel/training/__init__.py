"""Fitting the prior and training networks. Nothing here needs napari or Qt."""
