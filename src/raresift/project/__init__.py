"""The loop: queue, tag, refit, score."""
