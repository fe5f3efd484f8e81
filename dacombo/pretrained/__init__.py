"""Running a frozen sentence-transformers model quickly. Nothing here knows of views or labels."""
