"""`python -m dnnate_core.cli` is the `dnnate` command."""

from dnnate_core.cli import main

raise SystemExit(main())
