import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

from planner_site.assets import with_assets

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "planner_site.settings")

application = ProtocolTypeRouter({"http": with_assets(get_asgi_application())})
