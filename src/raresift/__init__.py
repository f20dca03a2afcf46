"""Find rare events of interest in unlabelled detector output."""
