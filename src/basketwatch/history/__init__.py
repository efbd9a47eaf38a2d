"""What happened on each day, kept as Parquet tables long after it has left the window."""
