"""Lists with no header: the layouts of speech toolkits, and those that `--columns` names."""
