"""The example projects, installed as `rulec.examples`."""
