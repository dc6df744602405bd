"""Runs a task inside a worker: speak, check, retry, write."""
