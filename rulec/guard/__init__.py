"""The one way by which rulec writes a user's files, so that no write destroys someone's work.

A file is replaced only by a file of its own kind. Checksums tell whether it was edited since rulec
wrote it: an edited rule table stops the write, and anything else that may hold an edit is kept as
a backup.
"""

from rulec.guard.batch import Batch, Origin
from rulec.guard.kinds import Kind
from rulec.guard.single import check, write

__all__ = ["Batch", "Kind", "Origin", "check", "write"]
