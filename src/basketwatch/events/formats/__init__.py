"""Message formats. Each turns the bytes of one message into events."""
