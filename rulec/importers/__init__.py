"""From other libraries' objects, and from files, to models. Their quirks end here."""

from rulec.importers.assembly import Imported
from rulec.importers.files import import_file
from rulec.importers.objects import import_object

__all__ = ["Imported", "import_file", "import_object"]
