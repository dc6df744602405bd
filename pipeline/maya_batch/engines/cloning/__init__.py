"""Turns a reference clip into what a model clones a voice from: codes and a speaker vector."""
