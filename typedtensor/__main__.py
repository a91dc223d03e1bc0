"""`python -m typedtensor`."""

import sys

from typedtensor.cli import main

sys.exit(main())
