"""A model for other systems: rules, SQL, Sigma and XMLBIF."""
