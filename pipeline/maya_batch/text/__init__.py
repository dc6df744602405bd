"""Text as it will be spoken: spoken forms, pieces and expected lengths."""
