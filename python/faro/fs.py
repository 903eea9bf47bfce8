"""Files in the store."""
