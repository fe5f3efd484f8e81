"""The network over the views, and the one supervised fit that trains it."""
