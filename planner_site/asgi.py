import os

import django
from channels.routing import ProtocolTypeRouter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "planner_site.settings")
django.setup(set_prefix=False)

# Django must be set up before anything imports a model.
from execution.live.socket import sockets  # noqa: E402
from planner_site.assets import with_assets  # noqa: E402
from planner_site.handler import Handler  # noqa: E402
from planner_site.hangups import noting_hangups  # noqa: E402
from planner_site.mcp.http import with_mcp  # noqa: E402

http = noting_hangups(with_mcp(with_assets(Handler())))
application = ProtocolTypeRouter({"http": http, "websocket": sockets})
