"""Learning from the model's own target predictions. No view or head is known here by name."""
