"""A seeded apparel chain that gives events, with a record of what it planted in them."""
