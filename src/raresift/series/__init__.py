"""All that only series need: what is expected of each reading, and its band."""
