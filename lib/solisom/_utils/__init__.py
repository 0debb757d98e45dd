"""Helpers that every part of the package may use. They import none of those parts."""
