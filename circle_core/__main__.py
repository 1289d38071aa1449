"""`python -m circle_core` is `circle-run`."""

import sys

from ._running.cli import main

sys.exit(main())
