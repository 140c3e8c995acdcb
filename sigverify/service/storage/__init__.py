"""The database, its keys, its audit log and its backups."""
