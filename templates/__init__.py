"""The Jinja templates, installed as `rulec.templates`."""
