"""The SQLite file behind the store: its format, transactions, migration, salvage and claims."""
