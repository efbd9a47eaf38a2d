"""What the feeds say: the event types, and the message formats that carry them."""
