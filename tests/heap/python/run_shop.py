"""usage: run_shop.py WAY... It imports a variable too, which must still count as the shop's."""
import sys

import shop
from shop import SESSIONS  # noqa: F401

if len(sys.argv) > 2:
    shop.SIZE = 1000
for way in sys.argv[1:]:
    getattr(shop, way)()
shop.wait()
