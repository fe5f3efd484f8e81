"""The corpora: their download, the sample and the starter."""
