"""The corpora: their download, and the sample."""
