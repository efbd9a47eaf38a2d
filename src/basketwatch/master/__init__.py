"""What a retailer knows beforehand: its catalog, stores and assortment."""
