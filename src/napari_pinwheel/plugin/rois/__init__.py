"""ROIs as napari layers: following them, and writing to them."""
