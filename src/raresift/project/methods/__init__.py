"""The methods of a project, one base class to a subject."""
