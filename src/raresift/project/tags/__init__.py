"""What people say of rows, stretches and incidents, and the audits that they answer."""
