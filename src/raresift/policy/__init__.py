"""What people know beforehand: lines that are always events, and lines that never are."""
