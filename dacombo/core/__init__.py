"""What every other package builds on. Nothing here knows of reviews, views or labels."""
