"""The network over the views, and its solver."""
