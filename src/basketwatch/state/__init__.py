"""Checkpoints in a state directory."""
