"""What each column is for, and converting it to that role."""
