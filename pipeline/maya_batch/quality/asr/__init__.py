"""Speech recognisers: what was said, how far it is from the text, and when each word falls."""
