"""`python -m circle_core` is `circle-run`."""

import sys

from ._cli.main import main

sys.exit(main())
