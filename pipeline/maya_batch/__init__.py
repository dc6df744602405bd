"""Turn text into a synthetic speech corpus."""
