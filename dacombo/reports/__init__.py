"""Findings as sentences and as HTML pages."""
