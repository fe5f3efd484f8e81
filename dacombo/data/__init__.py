"""Corpora and users' files -> texts and labels. Nothing here imports torch."""
