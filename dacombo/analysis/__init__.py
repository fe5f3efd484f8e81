"""Shares, changes, topics and drift, over one stream of scored, grouped rows."""
