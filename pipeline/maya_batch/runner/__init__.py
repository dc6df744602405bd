"""One shard: synthesise, check, retry, write."""
