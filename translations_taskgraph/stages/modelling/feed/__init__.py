"""Feed text to a training: how much of each corpus, in which order, and with which changes."""
