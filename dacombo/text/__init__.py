"""Texts -> tokens -> terms -> count matrices, once for all views."""
