"""`python -m kneelab` is the `kneelab` command."""

import sys

from kneelab.commands.cli import main

sys.exit(main())
