"""Matches a job with its folder: bound settings, changes to the plan, and pending shards."""
