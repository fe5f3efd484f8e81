"""Learning from the model's own predictions on the target. No view or head is known here by name."""
