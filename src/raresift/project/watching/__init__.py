"""What a watch asks of a project: its latest scores, incidents and drift, what to send, and what to drop."""
