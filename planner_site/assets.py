"""Styles and scripts, served from where they are installed, so that there is no `collectstatic` step."""

from typing import Any

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from servestatic import ServeStaticASGI


def with_assets(application: Any) -> ServeStaticASGI:
    served = ServeStaticASGI(application, max_age=60, allow_all_origins=False)
    folders = [storage.location for finder in get_finders() for storage in getattr(finder, "storages", {}).values()]
    for folder in reversed(folders):  # The last one added wins, and Django's rule is that the first does.
        served.add_files(folder, prefix=settings.STATIC_URL)
    return served
