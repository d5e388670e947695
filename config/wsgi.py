import gc
import os
import sys
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from apps.core.outbound.networks import begin_serving

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings.site")
application = get_wsgi_application()
begin_serving()

# Loaded now rather than by the first request, and then kept out of the garbage collector's rounds.
import_module(settings.ROOT_URLCONF)
gc.collect()
gc.freeze()
# A turn makes thousands of objects that counting frees by itself, so a round after every 700 finds next to nothing.
# Turns that are under way outlive a round, so the older generations' rounds have to follow soon.
gc.set_threshold(10_000, 1, 1)
# While a thread computes, the event loop waits this long for the GIL after each of a turn's many system calls.
sys.setswitchinterval(0.0002)
