"""Experiments and batch work on files. Evaluation labels live here and nowhere else."""
