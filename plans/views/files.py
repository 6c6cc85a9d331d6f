"""The namespace's uploads, and showing any stored file without letting it run."""

import posixpath
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.shortcuts import render

from plans import files
from plans.errors import Invalid
from plans.models import Role, StoredFile
from plans.views.kit import PageRequest, action, go, page
from plans.views.lists import searched
from plans.views.paging import paged

PREVIEW_BYTES = 200_000


@page
def uploads(request: PageRequest) -> HttpResponse:
    rows = files.uploads(request.namespace).filter(path__icontains=searched(request))
    return render(
        request, "namespace/files.html", {"page": paged(request, rows, 50), "limit": files.FILE_BYTES // 10**6}
    )


@action
def add_uploads(request: PageRequest) -> HttpResponse:
    request.actor.require(Role.AUTHOR, request.namespace.pk)
    if not (sent := request.FILES.getlist("files")):
        raise Invalid("Choose a file to upload.")
    for file in sent:
        try:
            stored = files.upload(request.namespace, file.name or "", file, by=request.actor)
            say = messages.warning if stored.warning else messages.success
            say(request, f"Uploaded {stored.path}. {stored.warning}".strip())
        except Invalid as refusal:  # The other files still go in.
            messages.error(request, str(refusal))
    return go(request, "/files/")


@action
def drop_upload(request: PageRequest) -> HttpResponse:
    files.delete_upload(request.namespace, path := request.POST.get("path", ""), by=request.actor)
    messages.success(request, f"Deleted {path}.")
    return go(request, "/files/")


@page
def upload(request: PageRequest) -> HttpResponseBase:
    return show_file(request, files.uploads(request.namespace), parent="Files", parent_url="/files/")


def show_file(request: PageRequest, rows: QuerySet[StoredFile], **context: Any) -> HttpResponseBase:
    """Preview the file at `?path=`, or with `raw` send its bytes."""
    file, content = files.open_among(rows, request.GET.get("path", ""))
    if "raw" in request.GET:
        kind = file.content_type if file.is_picture else "application/octet-stream"
        return FileResponse(
            content,
            as_attachment=True,
            filename=posixpath.basename(file.path),
            content_type=kind,
            headers={"Content-Security-Policy": "default-src 'none'; sandbox"},
        )
    with content:
        text = content.read(PREVIEW_BYTES).decode("utf-8-sig", "replace")
    binary = "\0" in text or text.startswith("%PDF-")
    context |= {"file": file, "text": None if binary else text, "cut": file.size > PREVIEW_BYTES}
    return render(request, "namespace/file.html", context)
