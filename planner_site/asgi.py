import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "planner_site.settings")
django_application = get_asgi_application()

# Django must be set up before anything imports a model.
from execution.live.socket import sockets  # noqa: E402
from planner_site.assets import with_assets  # noqa: E402
from planner_site.hangups import noting_hangups  # noqa: E402
from planner_site.mcp.http import with_mcp  # noqa: E402

http = noting_hangups(with_mcp(with_assets(django_application)))
application = ProtocolTypeRouter({"http": http, "websocket": sockets})
