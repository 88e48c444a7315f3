"""Evaluation runs: with labels, without, and on a schedule."""
