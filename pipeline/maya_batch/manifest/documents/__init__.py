"""Running text: prose, Markdown, and folders of them."""
