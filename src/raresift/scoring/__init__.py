"""The stages from stored rows to labels, and the state that they carry."""
