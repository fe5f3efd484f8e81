"""The fitted model and its uses: checkpoints, explanations, scoring of files."""
