"""The project: one folder of rows, settings and tags, and everything that can be done with it."""

from raresift.project.methods.audit_methods import AuditMethods
from raresift.project.methods.result_methods import ResultMethods
from raresift.project.methods.row_methods import RowMethods
from raresift.project.methods.tag_methods import TagMethods


class OpenProject(RowMethods, TagMethods, AuditMethods, ResultMethods):
    """Each base class has one job. What they share, the folder and its caches, is in `OpenFolder`."""
