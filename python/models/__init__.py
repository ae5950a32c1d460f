"""The workers that load, run and time whole models. Everything else about them is in src/models."""
