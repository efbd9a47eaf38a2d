"""The dashboard, its API, and metrics."""
