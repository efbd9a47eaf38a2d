"""From each store's reads and receipts to its visits."""
