"""Measures the speed of the whole path from manifest to corpus."""
