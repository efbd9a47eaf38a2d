"""Files: events, baskets and master data in, results out."""
