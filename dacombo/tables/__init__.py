"""Users' files <-> rows, columns and labels."""
