"""Users' Python objects: loading, fingerprints and snapshots. Only the command line and the API may load one."""
