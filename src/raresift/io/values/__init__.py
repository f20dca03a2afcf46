"""Times, numbers and text, as people and tools write them."""
