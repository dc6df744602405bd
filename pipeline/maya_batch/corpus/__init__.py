"""The corpus folder on disk."""
