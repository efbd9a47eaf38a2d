"""Tags and product codes, in all their spellings."""
