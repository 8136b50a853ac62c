"""Measuring a camera from pinhole captures, and keeping it in one file."""
