import sys

from vortexui.cli.main import main

sys.exit(main())
